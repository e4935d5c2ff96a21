// The colours of boxes. Hue tells the kind of code, or in a comparison the direction of change.
import {Kind} from "./profile.js";

/** For each kind: its name, its hue, and saturation and lightness in light and in dark. */
export const KIND_STYLES = [
    {name: "User", hue: 28, light: [92, 72], dark: [88, 62]},
    {name: "Kernel", hue: 212, light: [80, 77], dark: [72, 68]},
    {name: "JIT", hue: 150, light: [52, 68], dark: [48, 56]},
    {name: "Unnamed", hue: 30, light: [14, 80], dark: [8, 60]},
    {name: "Truncated", hue: 335, light: [70, 80], dark: [66, 71]},
    {name: "Thread", hue: 220, light: [14, 88], dark: [13, 25]},
];

export function isDark() {
    return document.documentElement.classList.contains("dark");
}

/** @param {string} text */
function hashOf(text) {
    let hash = 0;
    for (let i = 0; i < text.length; i++)
        hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
    return hash >>> 8;
}

/**
 * Neighbours differ a little, by their names.
 * @param {{kind: number, label?: string}} func
 */
export function colourOfCode({kind, label}, isInlined = false) {
    const style = KIND_STYLES[kind], [saturation, lightness] = isDark() ? style.dark : style.light;
    const hash = label && kind !== Kind.THREAD ? hashOf(label) : 14 + 3 * 29;
    const shade = lightness + Math.floor(hash / 29) % 7 - 3 + (!isInlined ? 0 : isDark() ? 14 : 11);
    return `hsl(${style.hue + hash % 29 - 14} ${saturation}% ${shade}%)`;
}

/** @param {import("./noise.js").Change} change */
export function colourOfChange({before, after, isNoise}) {
    if (isNoise)
        return colourOfCode({kind: Kind.THREAD});
    const strength = Math.sqrt(Math.abs(after - before) / Math.max(before, after));
    const hue = after > before ? 4 : 208;
    return isDark() ? `hsl(${hue} ${30 + 35 * strength}% ${27 + 18 * strength}%)`
        : `hsl(${hue} 85% ${88 - 22 * strength}%)`;
}

/** @param {boolean} isMatch */
export function colourOfSearch(isMatch) {
    if (isMatch)
        return isDark() ? "hsl(280 52% 48%)" : "hsl(280 80% 78%)";
    return isDark() ? "hsl(220 13% 21%)" : "hsl(40 10% 90%)";
}

/** @param {string} colour one of those above */
export function inkOn(colour) {
    return parseFloat(colour.split(" ")[2]) < 50 ? "#f2f3f5" : "#1c2128";
}

/** @param {string} name of a custom property in page.css */
export function themeValue(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
