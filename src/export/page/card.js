// The parts that describe a function or a box, in the tooltip and in the details.
import {KIND_STYLES, colourOfCode} from "./colours.js";
import {element, swatch} from "./dom.js";
import {formatCounted, formatShare, formatSigned} from "./format.js";
import {changeOf} from "./noise.js";
import {Kind} from "./profile.js";

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {[name: string, amountIn: (sums: import("./sums.js").Sums) => import("./sums.js").Amount]} Figure
 */

/** @param {import("./profile.js").Func} func @param {boolean} isInlined */
export function originOf(func, isInlined) {
    const kind = func.kind === Kind.USER ? "" : KIND_STYLES[func.kind].name.toLowerCase();
    const words = [func.module, kind, isInlined ? "inlined" : ""].filter(Boolean);
    return words.length
        ? element("p", "origin", swatch(colourOfCode(func, isInlined)), words.join(" · ")) : "";
}

/**
 * @template {"td" | "span"} Tag
 * @param {Tag} tag @param {import("./noise.js").Change} change @param {(size: number) => string} format
 */
export function differenceOf(tag, {before, after, isNoise}, format) {
    const made = element(tag, isNoise ? "faint" : after > before ? "more" : "less",
        (isNoise ? "~ " : "") + formatSigned(after - before, format));
    made.title = isNoise ? "Sampling noise could explain this change" : "";
    return made;
}

/** @param {Model} model @param {Figure} figure */
function plainFigure(model, [name, amountIn]) {
    const {weight, samples} = amountIn(model.shown);
    return [
        element("span", "faint", name),
        element("span", "", formatShare(model.shareOf(weight))),
        element("span", "", weight === samples ? "" : model.formatWeight(weight)),
        element("span", "faint", formatCounted(samples, "sample")),
    ];
}

/** @param {Model} model @param {Figure} figure */
function comparedFigure(model, [name, amountIn]) {
    const {share, weight} = changeOf(model.sides, amountIn);
    /** @type {(label: string, change: typeof share, format: (size: number) => string) => Node[]} */
    const line = (label, change, format) => [
        element("span", "faint", label),
        differenceOf("span", change, format),
        element("span", "faint", `${format(change.before)} →`),
        element("span", "", format(change.after)),
    ];
    return [...line(name, share, formatShare), ...line("", weight, size => model.formatWeight(size))];
}

/** @param {Model} model @param {Figure[]} figures */
export function figuresOf(model, figures) {
    const describe = model.profile.comparison ? comparedFigure : plainFigure;
    return element("div", "figures", ...figures.flatMap(figure => describe(model, figure)));
}

/** @param {number} func @returns {Figure[]} */
export function functionFigures(func) {
    return [["Total", sums => sums.functionTotal.sum([func])],
        ["Self", sums => sums.functionSelf.sum([func])]];
}
