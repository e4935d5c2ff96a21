// The profile's tables, as flame_page.c wrote them.

/**
 * @typedef {{name: string, unit: string}} ProfileEvent
 * @typedef {{name: string, problem?: string}} Module
 * @typedef {{host?: string, comm: string, pid: number, tid: number}} Thread
 * @typedef {{isComplete: boolean, lost: number, throttles: number, unnamedShare: number,
 *            cutShare: number, unverified: number}} Quality
 *
 * @typedef {object} Source
 * @property {string} title
 * @property {number} chosenEvent
 * @property {Quality} quality
 * @property {{event: string, noiseLimit: number, byWeight: boolean}} [comparison]
 *     If it is there, the events are "before" and "after".
 * @property {ProfileEvent[]} events
 * @property {Module[]} modules
 * @property {Thread[]} threads Folded stacks have one, with an empty name and ids of -1.
 * @property {string[][]} functions Each has its label, and then its whole name if that differs.
 * @property {string[]} files
 * @property {string} frames function, module + 1, 2 * kind + inlined, file + 1, line
 * @property {string} stacks how far back its caller is or 0, frame
 * @property {string} rows event, thread, stack, amount; in a comparison, 256 * sqrt(squares)
 * @property {string} [cells] runs of: a bucket, a count, and that many of (step to its row, amount).
 *     The steps begin at row 0, and wrap around. The other tables begin with their length.
 * @property {number} [cellCount]
 * @property {number} [duration] in nanoseconds
 * @property {number} [buckets]
 *
 * @typedef {{label: string, name: string, module: string, kind: number, isInlined: boolean}} Func
 * @typedef {{func: number, isInlined: boolean, file: string, line: number}} Frame
 */

export const Kind = {USER: 0, KERNEL: 1, JIT: 2, UNNAMED: 3, CUT: 4, THREAD: 5};

/** A string of numbers, five bits to a character. */
class Unpacker {
    /** @param {string} text */
    constructor(text) {
        this.digits = new Uint8Array(128);
        [..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].forEach(
            (character, value) => this.digits.set([value], character.charCodeAt(0)));
        this.text = text;
        this.at = 0;
        this.usualPeriod = 0;
    }

    next() {
        for (let number = 0, scale = 1; ; scale *= 32) {
            const digit = this.digits[this.text.charCodeAt(this.at++)];
            number += (digit & 31) * scale;
            if (!(digit & 32))
                return number;
        }
    }

    /**
     * An amount is twice its samples if they have the usual period; or one more, and its weight.
     * @param {{samples: Float64Array, weight: Float64Array}} table @param {number} index
     */
    readAmount(table, index) {
        const isUsual = (this.digits[this.text.charCodeAt(this.at)] & 1) === 0;
        const samples = table.samples[index] = Math.floor(this.next() / 2);
        const weight = table.weight[index] = isUsual ? samples * this.usualPeriod : this.next();
        if (!isUsual && weight < 0xffffffff && weight % samples === 0)
            this.usualPeriod = weight / samples;
    }
}

/** @param {Source} source */
function readFunctions(source) {
    /** @type {Func[]} */
    const functions = source.functions.map(([label, name = label]) =>
        ({label, name, module: "", kind: Kind.USER, isInlined: true}));
    const numbers = new Unpacker(source.frames);
    /** @type {Frame[]} */
    const frames = Array.from({length: numbers.next()}, () => {
        const func = numbers.next(), module = source.modules[numbers.next() - 1];
        const flags = numbers.next(), isInlined = flags % 2 === 1;
        if (module)
            functions[func].module = module.name;
        functions[func].kind = flags >> 1;
        functions[func].isInlined = functions[func].isInlined && isInlined;
        return {func, isInlined, file: source.files[numbers.next() - 1] || "", line: numbers.next()};
    });
    return {functions, frames};
}

/** @param {Source} source */
function readStacks(source) {
    const numbers = new Unpacker(source.stacks), count = numbers.next();
    const caller = new Int32Array(count), frame = new Int32Array(count);
    for (let i = 0; i < count; i++) {
        const distance = numbers.next();
        caller[i] = distance ? i - distance : -1;
        frame[i] = numbers.next();
    }
    return {count, caller, frame};
}

/** @param {Source} source */
function readRows(source) {
    const numbers = new Unpacker(source.rows), count = numbers.next();
    const [event, thread, stack] = [0, 1, 2].map(() => new Int32Array(count));
    const [samples, weight, squares] = [0, 1, 2].map(() => new Float64Array(count));
    const rows = {count, event, thread, stack, samples, weight, squares};
    for (let i = 0; i < count; i++) {
        event[i] = numbers.next();
        thread[i] = numbers.next();
        stack[i] = numbers.next();
        numbers.readAmount(rows, i);
        squares[i] = source.comparison ? (numbers.next() / 256) ** 2 : 0;
    }
    return rows;
}

/**
 * A cell is the samples of one row in one bucket of time.
 * @param {Source} source @param {number} rowCount
 */
function readCells({cells: text = "", cellCount: count = 0}, rowCount) {
    const numbers = new Unpacker(text), cells = {
        count, row: new Int32Array(count), bucket: new Uint16Array(count),
        samples: new Float64Array(count), weight: new Float64Array(count),
    };
    for (let cell = 0; cell < count;) {
        const bucket = numbers.next(), end = cell + numbers.next();
        cells.bucket.fill(bucket, cell, end);
        for (let row = 0; cell < end; cell++) {
            cells.row[cell] = row = (row + numbers.next()) % rowCount;
            numbers.readAmount(cells, cell);
        }
    }
    return cells;
}

/** @param {Source} source */
export function readProfile(source) {
    const {title, chosenEvent, quality, comparison, events, modules, threads} = source;
    const rows = readRows(source), cells = readCells(source, rows.count);
    // An event whose periods are all 0 still has its samples.
    const bySamples = events.map(({unit}) => unit === "samples");
    if (bySamples.includes(true)) {
        rows.weight = rows.weight.map((weight, i) => bySamples[rows.event[i]] ? rows.samples[i] : weight);
        cells.weight = cells.weight.map((weight, i) => bySamples[rows.event[cells.row[i]]] ? cells.samples[i] : weight);
    }
    return {
        title, chosenEvent, quality, comparison, events, modules, threads, rows, cells,
        duration: source.duration || 0,
        buckets: source.buckets || 0,
        ...readFunctions(source),
        stacks: readStacks(source),
    };
}

/** @typedef {ReturnType<typeof readProfile>} Profile */
