// Lays out the boxes below the focus, and paints the rows that are in sight.
import {colourOfChange, colourOfCode, colourOfSearch, inkOn, themeValue} from "./colours.js";
import {changeOf} from "./noise.js";

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {{box: import("./boxes.js").Box, x: number, width: number, depth: number, rest?: number[]}} Place
 *     `rest` is the x and the width of the children that are too narrow to draw.
 */

export const ROW_HEIGHT = 21;
const NARROWEST_BOX = 0.75;
const NARROWEST_LABELLED_BOX = 30;
const LABEL_PADDING = 5;

/**
 * The places of each row, from left to right.
 * @param {import("./boxes.js").Box} focus @param {number} fullWidth
 */
export function layOut(focus, fullWidth) {
    /** @type {Place[][]} */
    const rows = [];
    const scale = fullWidth / focus.weight;
    /** @type {Place[]} */
    let row = focus.weight ? [{box: focus, x: 0, width: fullWidth, depth: 0}] : [];
    while (row.length) {
        const depth = rows.push(row), next = [];
        for (const parent of row) {
            let x = parent.x, restWidth = 0;
            for (const box of parent.box.children) {
                const width = box.weight * scale;
                if (width < NARROWEST_BOX) {
                    restWidth += width;
                } else {
                    next.push({box, x, width, depth});
                    x += width;
                }
            }
            if (restWidth >= 1)
                parent.rest = [x, restWidth];
        }
        row = next;
    }
    return rows;
}

/**
 * The end of a name says most, so its namespaces go first.
 * @param {CanvasRenderingContext2D} context @param {string} label @param {number} room
 */
function fitted(context, label, room) {
    let text = label.slice(0, 400), width = context.measureText(text).width;
    for (let scope; width > room && (scope = /^(?:[^:<( ]|<[^<>]*>|\([^()]*\))+::(?=.)/.exec(text));) {
        text = text.slice(scope[0].length);
        width = context.measureText(text).width;
    }
    for (let length = text.length; width > room && length > 0;) {
        length = Math.min(length - 1, Math.floor(length * room / width));
        text = `${text.slice(0, length)}…`;
        width = context.measureText(text).width;
    }
    return text;
}

/**
 * @param {Model} model
 * @returns {(box: import("./boxes.js").Box, isInlined: boolean) => string}
 */
function colouring({profile: {comparison, functions}, matches, sides, by}) {
    if (matches)
        return box => colourOfSearch(matches.functions[box.func]);
    if (comparison)
        return box => colourOfChange(changeOf(sides, sums => box.amountIn(sums))[by]);
    const known = new Array(2 * functions.length);
    return (box, isInlined) => {
        const key = 2 * box.func + Number(isInlined);
        return known[key] || (known[key] = colourOfCode(functions[box.func], isInlined));
    };
}

/** @param {CanvasRenderingContext2D} context @param {Model} model @param {Place[]} places */
export function paintBoxes(context, model, places) {
    const [line, faint, font] = ["line", "faint", "sans"].map(themeValue), {matches} = model;
    const colourOf = colouring(model);
    const snap = (/** @type {number} */ x) => Math.round(x * devicePixelRatio) / devicePixelRatio;
    for (const {box, x, width, depth, rest} of places) {
        const y = depth * ROW_HEIGHT, left = snap(x), {isInlined} = box;
        if (rest) {
            context.fillStyle = line;
            context.fillRect(rest[0], y + ROW_HEIGHT, rest[1] - 0.5, ROW_HEIGHT / 3);
        }
        const colour = context.fillStyle = colourOf(box, isInlined);
        if (width < 4) {
            context.fillRect(x, y, width * 0.8, ROW_HEIGHT - 1);
            continue;
        }
        context.beginPath();
        // @ts-ignore: TypeScript knows roundRect() from 4.9 on.
        context.roundRect(left, y, snap(x + width) - left - 1, ROW_HEIGHT - 1, 2.5);
        context.fill();
        if (width < NARROWEST_LABELLED_BOX)
            continue;
        context.font = `${isInlined ? "italic " : ""}11.5px ${font}`;
        context.fillStyle = matches && !matches.functions[box.func] ? faint : inkOn(colour);
        context.fillText(fitted(context, model.profile.functions[box.func].label, width - 2 * LABEL_PADDING),
            left + LABEL_PADDING, y + ROW_HEIGHT / 2);
    }
}
