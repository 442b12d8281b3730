package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBufHolder;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.pool.AbstractChannelPoolHandler;
import io.netty.channel.pool.ChannelPoolHandler;
import io.netty.channel.pool.FixedChannelPool;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpChunkedInput;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.websocketx.BinaryWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketClientProtocolConfig;
import io.netty.handler.codec.http.websocketx.WebSocketClientProtocolHandler;
import io.netty.handler.codec.http.websocketx.WebSocketServerProtocolHandler;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.stream.ChunkedNioFile;
import io.netty.handler.stream.ChunkedWriteHandler;
import io.netty.handler.timeout.IdleState;
import io.netty.handler.timeout.IdleStateEvent;
import io.netty.handler.timeout.IdleStateHandler;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Netty's stock handlers, unchanged, end to end. */
class PipelinesTest {
    private static final int SIZE = 1_500_000;

    @AutoClose
    private final Rig rig = new Rig();

    private final BlockingQueue<Object> answers = new LinkedBlockingQueue<>();

    private ChannelHandler collector() {
        return new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext ctx, Object message) {
                answers.add(message);
            }

            @Override
            public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
                answers.add(event);
            }
        };
    }

    /** Waits for the next answer of this type, and discards any others before it. */
    private <T> T next(Class<T> type) throws Exception {
        while (true) {
            Await.until("there is an answer", () -> !answers.isEmpty());
            Object answer = answers.remove();
            if (type.isInstance(answer)) {
                return type.cast(answer);
            }
            ReferenceCountUtil.release(answer);
        }
    }

    private static void assertPattern(ByteBufHolder message) {
        assertThat(message.content().readableBytes()).isEqualTo(SIZE);
        assertThat(Pattern.matches(message.content(), 0)).isTrue();
        message.release();
    }

    private static ChannelHandler pipeline(ChannelHandler... handlers) {
        return Rig.each(channel -> channel.pipeline().addLast(handlers));
    }

    @ParameterizedTest
    @EnumSource(names = {"JDK", "OPENSSL"})
    void tls(SslProvider provider) throws Exception {
        X509Bundle identity = new CertificateBuilder()
                .subject("CN=localhost")
                .setIsCertificateAuthority(true)
                .buildSelfSigned();
        SslContext server = SslContextBuilder.forServer(identity.toKeyManagerFactory())
                .sslProvider(provider)
                .build();
        SslContext client = SslContextBuilder.forClient()
                .trustManager(identity.toTrustManagerFactory())
                .endpointIdentificationAlgorithm(null)
                .sslProvider(provider)
                .build();
        Recorder echoes = new Recorder();
        Channel channel = rig.pair(
                        pipeline(client.newHandler(RdmaByteBufAllocator.DEFAULT), echoes),
                        pipeline(server.newHandler(RdmaByteBufAllocator.DEFAULT), new Echo()))
                .client();

        echoes.assertEchoes(channel, SIZE);
        Await.success(channel.close());

        echoes.awaitCleanEnd(SIZE);
    }

    @Test
    void httpWithAggregationAndAChunkedFile(@TempDir Path directory) throws Exception {
        ChannelHandler storeAndServe = new SimpleChannelInboundHandler<FullHttpRequest>() {
            @Override
            protected void channelRead0(ChannelHandlerContext ctx, FullHttpRequest request) throws IOException {
                Path file = Files.write(directory.resolve("upload"), ByteBufUtil.getBytes(request.content()));
                HttpResponse response = new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK);
                HttpUtil.setTransferEncodingChunked(response, true);
                ctx.write(response);
                ctx.writeAndFlush(new HttpChunkedInput(new ChunkedNioFile(file.toFile())));
            }
        };
        Channel client = rig.pair(
                        pipeline(new HttpClientCodec(), new HttpObjectAggregator(SIZE), collector()),
                        pipeline(
                                new HttpServerCodec(),
                                new HttpObjectAggregator(SIZE),
                                new ChunkedWriteHandler(),
                                storeAndServe))
                .client();

        for (int i = 0; i < 2; i++) {
            FullHttpRequest request = new DefaultFullHttpRequest(
                    HttpVersion.HTTP_1_1, HttpMethod.PUT, "/", Pattern.bytes(client.alloc(), 0, SIZE));
            HttpUtil.setContentLength(request, SIZE);
            client.writeAndFlush(request);

            assertPattern(next(FullHttpResponse.class));
        }
    }

    @Test
    void http2() throws Exception {
        ChannelHandler echoStream = new ChannelInitializer<Channel>() {
            @Override
            protected void initChannel(Channel stream) {
                stream.pipeline()
                        .addLast(
                                new Http2StreamFrameToHttpObjectCodec(true),
                                new HttpObjectAggregator(SIZE),
                                new SimpleChannelInboundHandler<FullHttpRequest>() {
                                    @Override
                                    protected void channelRead0(ChannelHandlerContext ctx, FullHttpRequest request) {
                                        ctx.writeAndFlush(new DefaultFullHttpResponse(
                                                HttpVersion.HTTP_1_1,
                                                HttpResponseStatus.OK,
                                                request.content().retain()));
                                    }
                                });
            }
        };
        Channel client = rig.pair(
                        pipeline(Http2FrameCodecBuilder.forClient().build(), new Http2MultiplexHandler(new Echo())),
                        pipeline(Http2FrameCodecBuilder.forServer().build(), new Http2MultiplexHandler(echoStream)))
                .client();

        for (int i = 0; i < 3; i++) {
            Channel stream = Await.success(new Http2StreamChannelBootstrap(client).open())
                    .getNow();
            stream.pipeline()
                    .addLast(new Http2StreamFrameToHttpObjectCodec(false), new HttpObjectAggregator(SIZE), collector());
            stream.writeAndFlush(new DefaultFullHttpRequest(
                    HttpVersion.HTTP_1_1, HttpMethod.POST, "/", Pattern.bytes(client.alloc(), 0, SIZE)));
        }

        for (int i = 0; i < 3; i++) {
            assertPattern(next(FullHttpResponse.class));
        }
    }

    @Test
    void webSocket() throws Exception {
        WebSocketClientProtocolConfig config = WebSocketClientProtocolConfig.newBuilder()
                .webSocketUri("ws://localhost/echo")
                .maxFramePayloadLength(SIZE)
                .handshakeTimeoutMillis(Environment.PATIENCE.toMillis())
                .build();
        Channel client = rig.pair(
                        pipeline(
                                new HttpClientCodec(),
                                new HttpObjectAggregator(1024),
                                new WebSocketClientProtocolHandler(config),
                                collector()),
                        pipeline(
                                new HttpServerCodec(),
                                new HttpObjectAggregator(1024),
                                new WebSocketServerProtocolHandler("/echo", null, false, SIZE),
                                new Echo()))
                .client();
        while (next(WebSocketClientProtocolHandler.ClientHandshakeStateEvent.class)
                != WebSocketClientProtocolHandler.ClientHandshakeStateEvent.HANDSHAKE_COMPLETE) {
            // This skips the first event, which only says that the handshake has been sent.
        }

        client.writeAndFlush(new BinaryWebSocketFrame(Pattern.bytes(client.alloc(), 0, SIZE)));

        assertPattern(next(BinaryWebSocketFrame.class));
    }

    @Test
    void idleStateHandlerIsNotFooledByProbes() throws Exception {
        rig.server.childOption(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 500 * Environment.SLOWDOWN);
        rig.pair(
                pipeline(
                        new IdleStateHandler(true, 400L * Environment.SLOWDOWN, 0, 0, TimeUnit.MILLISECONDS),
                        collector()),
                new Echo());

        assertThat(next(IdleStateEvent.class).state()).isEqualTo(IdleState.READER_IDLE);
        assertThat(rig.clients.stats().receives()).isPositive();
    }

    @Test
    void fixedChannelPool() throws Exception {
        List<Channel> children = new CopyOnWriteArrayList<>();
        rig.client.remoteAddress(rig.listen(Rig.each(children::add)));
        ChannelPoolHandler handler = new AbstractChannelPoolHandler() {
            @Override
            public void channelCreated(Channel channel) {}
        };
        try (FixedChannelPool pool = new FixedChannelPool(rig.client, handler, 1)) {
            Channel first = Await.success(pool.acquire()).getNow();
            Future<Channel> waiting = pool.acquire();
            Await.success(pool.release(first));
            assertThat(Await.success(waiting).getNow()).isSameAs(first);
            Await.success(pool.release(first));

            Await.until("the server has its child", () -> !children.isEmpty());
            children.getFirst().close();
            Await.success(first.closeFuture());

            assertThat(Await.success(pool.acquire()).getNow())
                    .isNotSameAs(first)
                    .matches(Channel::isActive);
        }
    }
}
