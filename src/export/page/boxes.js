// The boxes of a graph: calls merged by function. A box gets its children when it is first drawn,
// so the work follows what is visible, and not the size of the profile.

/**
 * @typedef {import("./sums.js").Sums} Sums
 * @typedef {{shown: Sums, sides: Sums[], isBottomUp: boolean}} Forest
 *     `sides` is before and after in a comparison, and otherwise just `shown`.
 */

export class Box {
    /** @param {Forest} forest @param {Box | null} parent @param {number} func */
    constructor(forest, parent, func) {
        this.forest = forest;
        this.parent = parent;
        this.func = func;
        this.weight = 0;
        /** @type {number[]} */
        this.calls = [];
        /** @type {number[]} Bottom-up: for each of `calls`, the call below it that was sampled. */
        this.leaves = [];
        /** @type {Box[] | null} */
        this.knownChildren = null;
    }

    /** @param {Forest} forest */
    static root(forest) {
        const root = new Box(forest, null, forest.shown.calls.func[0]);
        root.calls.push(0);
        root.weight = forest.shown.all.weight;
        return root;
    }

    /** The heaviest first. */
    get children() {
        if (!this.knownChildren) {
            /** @type {Map<number, Box>} */
            const boxes = new Map();
            if (this.forest.isBottomUp)
                this.addCallers(boxes);
            else
                this.addCallees(boxes);
            this.knownChildren = [...boxes.values()].filter(box => box.weight > 0)
                .sort((a, b) => b.weight - a.weight || a.func - b.func);
        }
        return this.knownChildren;
    }

    /** @param {Map<number, Box>} boxes @param {number} call @param {number} weight */
    addCall(boxes, call, weight) {
        const func = this.forest.shown.calls.func[call];
        let box = boxes.get(func);
        if (!box)
            boxes.set(func, box = new Box(this.forest, this, func));
        box.calls.push(call);
        box.weight += weight;
        return box;
    }

    /** @param {Map<number, Box>} boxes */
    addCallees(boxes) {
        const {calls: {firstChild, nextSibling}, total} = this.forest.shown;
        for (const call of this.calls) {
            for (let child = firstChild[call]; child; child = nextSibling[child])
                this.addCall(boxes, child, total.weight[child]);
        }
    }

    /** @param {Map<number, Box>} boxes */
    addCallers(boxes) {
        const {shown: {calls, self}, sides} = this.forest;
        const first = sides[0].self.samples, last = sides[sides.length - 1].self.samples;
        for (let leaf = 1; !this.parent && leaf < calls.count; leaf++) {
            if (first[leaf] || last[leaf])
                this.addCall(boxes, leaf, self.weight[leaf]).leaves.push(leaf);
        }
        this.leaves.forEach((leaf, i) => {
            const caller = calls.parent[this.calls[i]];
            if (caller)
                this.addCall(boxes, caller, self.weight[leaf]).leaves.push(leaf);
        });
    }

    /**
     * What its width stands for.
     * @param {Sums} sums
     */
    amountIn(sums) {
        return this.leaves.length ? sums.self.sum(this.leaves) : sums.total.sum(this.calls);
    }

    /** The functions from below the root to this box. */
    get path() {
        const path = [];
        for (let box = /** @type {Box} */ (this); box.parent; box = box.parent)
            path.push(box.func);
        return path.reverse();
    }

    /**
     * The box at a path from here, or as far along it as there are samples.
     * @param {number[]} path
     */
    descend(path) {
        let box = /** @type {Box} */ (this);
        for (const func of path) {
            const child = box.children.find(candidate => candidate.func === func);
            if (!child)
                break;
            box = child;
        }
        return box;
    }

    /** Whether every call of it was inlined. */
    get isInlined() {
        const {calls, profile: {frames}} = this.forest.shown;
        return this.calls.every(call => calls.frame[call] >= 0 && frames[calls.frame[call]].isInlined);
    }
}
