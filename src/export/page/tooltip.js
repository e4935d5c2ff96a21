// The tooltip of a box.
import {figuresOf, functionFigures, originOf} from "./card.js";
import {byId, element} from "./dom.js";
import {linesOf} from "./queries.js";

const LONGEST_NAME_IN_TOOLTIP = 240;

/** @param {string} path */
function endOfPath(path) {
    const parts = path.split("/"), start = Math.max(parts.lastIndexOf("..") + 1, parts.length - 3);
    return (start > 1 ? "…/" : "") + parts.slice(start > 1 ? start : 0).join("/");
}

/** @param {import("./model.js").Model} model @param {import("./boxes.js").Box} box */
export function describeBox(model, box) {
    const func = model.profile.functions[box.func], [line] = linesOf(model.shown, box.calls);
    const name = func.name.length > LONGEST_NAME_IN_TOOLTIP ? func.label : func.name;
    /** @type {import("./card.js").Figure[]} */
    const figures = box.leaves.length
        ? [["This path", sums => box.amountIn(sums)], ...functionFigures(box.func)]
        : [["Total", sums => box.amountIn(sums)], ["Self", sums => sums.self.sum(box.calls)]];
    byId("tooltip").replaceChildren(
        element("h2", "", name.slice(0, 2 * LONGEST_NAME_IN_TOOLTIP)),
        box.parent ? originOf(func, box.isInlined) : "",
        line ? element("p", "origin", endOfPath(line[0])) : "",
        figuresOf(model, figures),
        name === func.name ? "" : element("p", "origin", "Right click for the whole name"));
}

/**
 * Beside a point of the window, and within the window.
 * @param {number} x @param {number} y
 */
export function showTooltip(x, y) {
    const tooltip = byId("tooltip"), gap = 14;
    tooltip.hidden = false;
    const {offsetWidth: width, offsetHeight: height} = tooltip;
    const left = Math.max(0, Math.min(x + gap, innerWidth - width - gap));
    const top = y + gap + height < innerHeight ? y + gap : Math.max(0, y - height - 2 * gap);
    tooltip.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
}

export function hideTooltip() {
    byId("tooltip").hidden = true;
}
