// The change between two amounts, and whether sampling could explain it. This is the test of
// src/profile/noise.c, which gives the reasons; the page needs it for boxes that it forms itself.

/**
 * @typedef {import("./sums.js").Amount} Amount
 * @typedef {import("./sums.js").Sums} Sums
 * @typedef {{before: number, after: number, isNoise: boolean}} Change
 */

/** @param {Amount} part @param {Amount} whole */
function observedVariance(part, whole) {
    const share = part.weight / whole.weight;
    return ((1 - share) ** 2 * part.squares + share ** 2 * (whole.squares - part.squares)) /
        whole.weight ** 2;
}

/**
 * @param {Sums[]} sides before and after
 * @param {(side: Sums) => Amount} amountIn
 * @returns {{share: Change, weight: Change}}
 */
export function changeOf(sides, amountIn) {
    const [before, after] = sides.map(amountIn), [allBefore, allAfter] = sides.map(side => side.all);
    const {noiseLimit} = sides[0].profile.comparison || {noiseLimit: 0};
    /** @type {(before: number, after: number, variance: number) => Change} */
    const judge = (from, to, variance) => ({
        before: from, after: to, isNoise: (to - from) ** 2 <= noiseLimit ** 2 * Math.max(variance, 0),
    });

    const both = before.weight + after.weight, pooled = both / (allBefore.weight + allAfter.weight);
    const [periodBefore, periodAfter] = sides.map(({all}) => all.squares / all.weight);
    const coarseness = periodBefore / allBefore.weight + periodAfter / allAfter.weight;
    return {
        share: judge(before.weight / allBefore.weight, after.weight / allAfter.weight, Math.max(
            pooled * (1 - pooled) * coarseness,
            observedVariance(before, allBefore) + observedVariance(after, allAfter))),
        weight: judge(before.weight, after.weight, Math.max(
            before.squares + after.squares, both * Math.max(periodBefore, periodAfter))),
    };
}
