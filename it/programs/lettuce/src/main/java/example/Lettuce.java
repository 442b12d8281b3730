package example;

import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;

/** Stores a megabyte in the Redis at the URI that is its argument, and reads it back. */
public final class Lettuce {
    private Lettuce() {}

    public static void main(String[] arguments) {
        try (RedisClient client = RedisClient.create(arguments[0])) {
            RedisCommands<String, String> redis = client.connect().sync();
            String value = "0123456789".repeat(100_000);
            redis.set("key", value);
            System.out.println("read back " + value.equals(redis.get("key")));
        }
    }
}
