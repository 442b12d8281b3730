package dev.nettyrdma.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code verbs,socket} beside hosts that have not changed. */
@Tag("guest")
class RollOutTest {
    @AutoClose
    private final Rig rig =
            new Rig(1, RdmaConfig.builder().providers("verbs,socket").build());

    @Test
    void oneServerAnswersAnRdmaClientAndCurlAtOnce() throws Exception {
        InetSocketAddress server = rig.listen(Rig.each(child -> child.pipeline()
                .addLast(new HttpServerCodec(), new SimpleChannelInboundHandler<HttpRequest>() {
                    @Override
                    protected void channelRead0(ChannelHandlerContext ctx, HttpRequest request) {
                        ByteBuf body = Unpooled.copiedBuffer("over " + child.provider(), UTF_8);
                        FullHttpResponse response =
                                new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK, body);
                        HttpUtil.setContentLength(response, body.readableBytes());
                        ctx.writeAndFlush(response);
                    }
                })));
        CompletableFuture<String> answer = new CompletableFuture<>();
        Channel client = rig.connect(server, new SimpleChannelInboundHandler<ByteBuf>() {
            @Override
            protected void channelRead0(ChannelHandlerContext ctx, ByteBuf response) {
                answer.complete(response.toString(UTF_8));
            }
        });

        assertThat(Shell.run("curl -sS --noproxy '*' http://$RDMA_ADDR:" + server.getPort()))
                .isEqualTo("over socket");
        client.writeAndFlush(Unpooled.copiedBuffer("GET / HTTP/1.1\r\n\r\n", UTF_8));

        assertThat(Await.result(answer)).endsWith("over verbs");
    }

    @Test
    void aClientFallsBackToAStockServer() throws Exception {
        try (ServerSocket stock = new ServerSocket(0, 1, Environment.ADDRESS)) {
            RdmaChannel client = rig.connect(stock.getLocalSocketAddress(), new Recorder());
            client.writeAndFlush(Unpooled.copiedBuffer("hello", UTF_8)).addListener(ChannelFutureListener.CLOSE);

            try (Socket socket = stock.accept()) {
                assertThat(socket.getInputStream().readAllBytes())
                        .asString(UTF_8)
                        .isEqualTo("hello");
            }
            assertThat(client.provider()).isEqualTo("socket");
            assertThat(rig.clients.stats().fallbacks()).isEqualTo(1);
        }
    }
}
