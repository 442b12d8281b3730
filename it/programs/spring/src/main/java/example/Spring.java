package example;

import java.io.IOException;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.client.WebClient;

/**
 * A WebFlux server with one page. Its arguments are {@code server HOST}, which runs until its input ends or has a line, or
 * {@code client URL}.
 */
@SpringBootApplication
@RestController
public class Spring {
    private static final String PAGE = "0123456789".repeat(20_000);

    @GetMapping("/")
    String page() {
        return PAGE;
    }

    public static void main(String[] arguments) throws IOException {
        if (arguments[0].equals("client")) {
            String page = WebClient.create(arguments[1])
                    .get()
                    .retrieve()
                    .bodyToMono(String.class)
                    .block();
            System.out.println("read back " + PAGE.equals(page));
            return;
        }
        try (ConfigurableApplicationContext context =
                SpringApplication.run(Spring.class, "--server.port=0", "--server.address=" + arguments[1])) {
            System.out.println("port " + context.getEnvironment().getProperty("local.server.port"));
            System.in.read();
        }
    }
}
