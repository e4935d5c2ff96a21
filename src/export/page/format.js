// Numbers as text.

const wholeNumbers = new Intl.NumberFormat("en-US", {maximumFractionDigits: 3});

/** @param {number} count */
export function formatCount(count) {
    return wholeNumbers.format(count);
}

/** @param {number} count @param {string} noun */
export function formatCounted(count, noun) {
    return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A share that is not 0 is never shown as 0.
 * @param {number} share
 */
export function formatShare(share, decimals = 2) {
    const least = 10 ** -decimals, percent = 100 * share || 0;
    return percent > 0 && percent < least ? `<${least}%` : `${percent.toFixed(decimals)}%`;
}

/** @param {number} value @param {string[]} suffixes */
function formatScaled(value, suffixes) {
    let step = 0;
    for (; value >= 999.5 && step + 1 < suffixes.length; step++)
        value /= 1000;
    return value.toFixed(value >= 99.95 || !step ? 0 : value >= 9.995 ? 1 : 2) + suffixes[step];
}

/** @param {number} nanoseconds */
export function formatTime(nanoseconds) {
    return nanoseconds ? formatScaled(nanoseconds, [" ns", " µs", " ms", " s"]) : "0";
}

/**
 * Only a time shows its unit.
 * @param {number} weight @param {string} unit
 */
export function formatWeight(weight, unit) {
    if (unit === "ns")
        return formatTime(weight);
    const count = unit === "millionths" ? weight / 1e6 : weight;
    return count < 1e6 ? formatCount(count) : formatScaled(count, ["", " k", " M", " G", " T", " P", " E"]);
}

/** @param {number} difference @param {(size: number) => string} format */
export function formatSigned(difference, format) {
    return (difference < 0 ? "−" : "+") + format(Math.abs(difference)).replace(/^<.*/, "0.00%");
}
