package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Jvm;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An application module that uses the jars as named modules. */
@Tag("slow")
class ModulePathTest {
    @ParameterizedTest
    @ValueSource(strings = {"", "--add-opens io.netty.transport/io.netty.channel=dev.nettyrdma"})
    void theTransportWorksAndHidesItsInternals(String opens, @TempDir Path directory) throws Exception {
        Files.writeString(directory.resolve("module-info.java"), "module app { requires dev.nettyrdma; }");
        Path main = Files.writeString(
                Files.createDirectory(directory.resolve("app")).resolve("Main.java"), """
                package app;

                import dev.nettyrdma.*;
                import io.netty.bootstrap.*;
                import io.netty.buffer.ByteBuf;
                import io.netty.channel.*;

                public class Main {
                    public static void main(String[] args) throws Exception {
                        var group = new RdmaEventLoopGroup(1);
                        var server = new ServerBootstrap().group(group).channel(RdmaServerChannel.class)
                                .childHandler(new SimpleChannelInboundHandler<ByteBuf>() {
                                    protected void channelRead0(ChannelHandlerContext ctx, ByteBuf message) {
                                        System.out.println("read " + message.readInt());
                                    }
                                }).bind("127.0.0.1", 0).sync().channel();
                        var client = new Bootstrap().group(group).channel(RdmaChannel.class)
                                .handler(new ChannelInboundHandlerAdapter()).connect(server.localAddress()).sync().channel();
                        var file = java.nio.file.Files.write(java.nio.file.Path.of(args[0]), new byte[] {0, 0, 0, 42});
                        client.writeAndFlush(new DefaultFileRegion(file.toFile(), 0, 4) {
                            public long transferTo(java.nio.channels.WritableByteChannel to, long at) throws java.io.IOException {
                                System.out.println("the slower way");
                                return super.transferTo(to, at);
                            }
                        });
                        client.close().sync();
                        System.out.println("exported " + Rdma.class.getModule().isExported("dev.nettyrdma.fabric"));
                        group.shutdownGracefully();
                    }
                }
                """);
        String modules = Arrays.stream(Jvm.CLASS_PATH.split(":"))
                .filter(
                        entry -> entry.matches(
                                ".*/netty-(rdma-(native|transport)-[\\d.]+(-SNAPSHOT)?|(common|buffer|resolver|transport"
                                        + "(-classes-epoll|-native-unix-common|-native-epoll)?)-4.*Final(-linux-x86_64)?)\\.jar"))
                .collect(Collectors.joining(":"));

        // The source launcher would load the modules into a layer of its own, which --add-opens does not reach.
        Path classes = directory.resolve("classes");
        Shell.run("%sc -p %s -d %s %s %s"
                .formatted(Jvm.JAVA, modules, classes, directory.resolve("module-info.java"), main));
        String output = Shell.run(String.join(
                " ",
                Jvm.JAVA,
                "--module-path",
                modules + ":" + classes,
                "--add-modules ALL-MODULE-PATH",
                "--enable-native-access=dev.nettyrdma,dev.nettyrdma.bindings,io.netty.common --illegal-native-access=deny",
                opens,
                "--module app/app.Main",
                directory.resolve("file").toString()));

        assertThat(output).contains("read 42", "exported false");
        assertThat(output.contains("the slower way")).as(output).isEqualTo(opens.isEmpty());
    }
}
