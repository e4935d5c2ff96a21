// The table of functions.
import {differenceOf} from "./card.js";
import {colourOfCode} from "./colours.js";
import {button, byId, element, swatch, withMeter} from "./dom.js";
import {formatCount, formatShare} from "./format.js";
import {changeOf} from "./noise.js";
import {Kind} from "./profile.js";

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {object} Column
 * @property {string} heading
 * @property {string} [className] which a column of text has
 * @property {(func: number) => number | string} key
 * @property {(func: number) => HTMLElement} cell
 */

const ROWS_AT_A_TIME = 200;

/**
 * @param {Model} model @param {string} heading @param {"functionSelf" | "functionTotal"} amounts
 * @returns {Column[]}
 */
function plainColumns(model, heading, amounts) {
    const {weight} = model.shown[amounts], key = (/** @type {number} */ func) => weight[func];
    return [
        {heading: `${heading} %`, key, cell: func => withMeter(
            element("td", "", formatShare(model.shareOf(weight[func]))), model.shareOf(weight[func]))},
        {heading, key, cell: func => element("td", "faint", model.formatWeight(weight[func]))},
    ];
}

/**
 * @param {Model} model @param {string} heading @param {"functionSelf" | "functionTotal"} amounts
 * @returns {Column[]}
 */
function comparedColumns(model, heading, amounts) {
    const {sides, by} = model;
    const change = (/** @type {number} */ func) => changeOf(sides, sums => sums[amounts].sum([func]))[by];
    const format = (/** @type {number} */ size) => by === "share" ? formatShare(size) : model.formatWeight(size);
    /** @type {(side: "before" | "after") => Column} */
    const column = side => ({
        heading: side === "before" ? "Before" : "After",
        key: func => change(func)[side],
        cell: func => element("td", side === "before" ? "faint" : "", format(change(func)[side])),
    });
    return [{
        heading: `${heading} Δ`,
        key: func => change(func).after - change(func).before,
        cell: func => differenceOf("td", change(func), format),
    }, column("before"), column("after")];
}

/** @param {Model} model @returns {Column[]} */
function columnsOf(model) {
    const {functions, comparison} = model.profile, figures = comparison ? comparedColumns : plainColumns;
    return [...figures(model, "Self", "functionSelf"), ...figures(model, "Total", "functionTotal"), {
        heading: "Function",
        className: "function",
        key: func => functions[func].label.toLowerCase(),
        cell: index => {
            const func = functions[index];
            const cell = element("td", "function", swatch(colourOfCode(func, func.isInlined)), func.label,
                element("span", "faint", func.isInlined ? " inlined" : ""));
            cell.title = func.name;
            return cell;
        },
    }, {
        heading: "Library",
        className: "library",
        key: func => functions[func].module,
        cell: func => element("td", "library", functions[func].module),
    }];
}

export class Table {
    /** @param {Model} model */
    constructor(model) {
        this.model = model;
        this.sortColumn = 0;
        this.isDescending = true;
        this.limit = ROWS_AT_A_TIME;
        /** @type {number[]} The functions of all rows, shown or not. */
        this.order = [];
        byId("more").addEventListener("click", () => {
            this.limit *= 4;
            this.render();
        });
    }

    render() {
        const {model} = this;
        const inputs = [model.shown, model.matches, model.by, document.documentElement.className];
        model.remember("table", [...inputs, this.sortColumn, this.isDescending, this.limit], () => {
            const columns = columnsOf(model);
            this.sort(columns[this.sortColumn]);
            byId("columns").replaceChildren(
                element("tr", "", ...columns.map((column, i) => this.headingOf(column, i))));
            byId("rows").replaceChildren();
            for (const func of this.order.slice(0, this.limit)) {
                const row = element("tr", "", ...columns.map(column => column.cell(func)));
                row.addEventListener("click", () => model.update({func: String(func)}, false));
                byId("rows").append(row);
            }
            byId("more").hidden = this.order.length <= this.limit;
            byId("more").textContent = `Show more of ${formatCount(this.order.length)} functions`;
        });
        [...byId("rows").children].forEach((row, i) =>
            row.setAttribute("aria-selected", String(this.order[i] === this.selected)));
    }

    /** Until the reader selects a function, it is the first. */
    get selected() {
        return this.model.selected < 0 && this.order.length ? this.order[0] : this.model.selected;
    }

    /** @param {Column} column */
    sort(column) {
        const {profile: {functions}, sides, matches} = this.model, sign = this.isDescending ? -1 : 1;
        this.order = [...functions.keys()]
            .filter(func => functions[func].kind !== Kind.THREAD && (!matches || matches.functions[func]) &&
                sides.some(side => side.functionTotal.samples[func]))
            .map(func => ({func, key: column.key(func)}))
            .sort((a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key)))
            .map(({func}) => func);
    }

    /** @param {Column} column @param {number} index */
    headingOf(column, index) {
        const heading = element("th", column.className || "", button("", () => {
            this.isDescending = index === this.sortColumn ? !this.isDescending : !column.className;
            this.sortColumn = index;
            this.render();
            byId("columns").querySelectorAll("button")[index].focus();
        }, column.heading));
        if (index === this.sortColumn)
            heading.setAttribute("aria-sort", this.isDescending ? "descending" : "ascending");
        return heading;
    }

    /** @param {string} key an arrow */
    move(key) {
        const step = Number(key === "ArrowDown") - Number(key === "ArrowUp");
        const index = this.order.indexOf(this.selected) + step, row = byId("rows").children[index];
        if (row) {
            this.model.update({func: String(this.order[index])}, false);
            row.scrollIntoView({block: "nearest"});
        }
    }
}
