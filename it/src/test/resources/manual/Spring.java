package example;

import dev.nettyrdma.*;
import dev.nettyrdma.reactor.*;
import java.net.URI;
import java.time.Duration;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.*;
import org.springframework.http.client.ReactorResourceFactory;
import org.springframework.web.bind.annotation.*;
import org.springframework.web.reactive.function.client.WebClient;

{{docs/frameworks.md#spring-boot-4 java 1}}

@SpringBootApplication
@RestController
public class Spring {
    @GetMapping("/")
    String hello() {
        return "Hello, RDMA";
    }

    public static void main(String[] args) throws Exception {
        var context = SpringApplication.run(Spring.class, "--server.port=0", "--server.address=" + args[0]);
        var loops = context.getBean(ReactorResourceFactory.class).getLoopResources();
        var group = (RdmaEventLoopGroup) loops.onServer(true);
        var uri = URI.create("http://" + args[0] + ":" + context.getEnvironment().getProperty("local.server.port"));

        WebClient client = context.getBean(WebClient.Builder.class).build();
        String body = client.get().uri(uri).retrieve().bodyToMono(String.class).block();
        IO.println("WebClient: " + body + " over " + group.stats().connections("verbs,socket") + " ends");
        IO.println("Stock client: " + new String(uri.toURL().openStream().readAllBytes()));
        IO.println(group.stats());
        context.close();
        IO.println("Shut down: " + group.isShuttingDown());
        System.exit(0);
    }
}
