// The side panel: one function's whole name, figures, callers, callees and lines.
import {figuresOf, functionFigures, originOf} from "./card.js";
import {colourOfCode} from "./colours.js";
import {button, byId, element, swatch, withMeter} from "./dom.js";
import {formatShare} from "./format.js";
import {neighboursOf} from "./queries.js";

/** @typedef {import("./model.js").Model} Model */

const ENTRIES_AT_FIRST = 8;

/**
 * @template Key
 * @param {Model} model @param {number} func @param {string} heading
 * @param {[Key, number][]} weights @param {(key: Key) => HTMLElement} entryOf
 */
function listOf(model, func, heading, weights, entryOf) {
    const total = model.shown.functionTotal.weight[func];
    const entries = (/** @type {typeof weights} */ some) => some.map(([key, weight]) => {
        const entry = entryOf(key);
        entry.append(withMeter(element("span", "", formatShare(model.shareOf(weight))), weight / total));
        return entry;
    });
    const rest = weights.slice(ENTRIES_AT_FIRST);
    const more = button("entry faint", () => more.replaceWith(...entries(rest)), `${rest.length} more…`);
    return weights.length ? element("section", heading.toLowerCase(), element("h3", "", heading),
        ...entries(weights.slice(0, ENTRIES_AT_FIRST)), rest.length ? more : "") : "";
}

/** @param {Model} model @param {number} index */
function functionEntry(model, index) {
    const func = model.profile.functions[index];
    const entry = button("entry", () => model.update({func: String(index)}),
        swatch(colourOfCode(func, func.isInlined)), element("span", "name", func.label));
    entry.title = func.name;
    return entry;
}

/** @param {string} line */
function lineEntry(line) {
    const entry = element("div", "entry", element("span", "name", line.slice(line.lastIndexOf("/") + 1)));
    entry.title = line;
    return entry;
}

/** @param {Model} model @param {number} index of a function, or -1 */
export function renderDetails(model, index) {
    const panel = byId("details"), func = model.profile.functions[index];
    if (!func) {
        panel.replaceChildren(element("p", "faint", "Select a function to see its callers and callees."));
        return;
    }
    const {callers, callees, lines} = model.remember("details", [model.shown, index],
        () => neighboursOf(model.shown, index));
    panel.replaceChildren(
        element("h2", "", func.label),
        originOf(func, func.isInlined),
        func.name === func.label ? "" : element("p", "whole-name", func.name),
        figuresOf(model, functionFigures(index)),
        listOf(model, index, "Callers", callers, other => functionEntry(model, other)),
        listOf(model, index, "Callees", callees, other => functionEntry(model, other)),
        listOf(model, index, "Lines", lines, lineEntry));
}
