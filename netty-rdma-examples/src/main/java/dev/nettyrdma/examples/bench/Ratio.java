package dev.nettyrdma.examples.bench;

import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/**
 * One contender's figure divided by another's. It is taken within each round, so that the machine's load cancels out.
 * The component names are the keys in {@code bench.json}.
 */
record Ratio(double median, double lowerQuartile, double upperQuartile) {
    static Ratio of(List<Sample> rounds, List<Sample> others, ToDoubleFunction<Sample> figure) {
        double[] ratios = IntStream.range(0, Math.min(rounds.size(), others.size()))
                .mapToDouble(round -> figure.applyAsDouble(rounds.get(round)) / figure.applyAsDouble(others.get(round)))
                .filter(Double::isFinite)
                .toArray();
        return new Ratio(Result.quantile(ratios, 0.5), Result.quantile(ratios, 0.25), Result.quantile(ratios, 0.75));
    }
}
