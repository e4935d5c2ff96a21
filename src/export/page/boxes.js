// The boxes of a graph: calls merged by function. A box gets its children when it is first drawn,
// so the work follows what is visible, and not the size of the profile.

/**
 * @typedef {import("./sums.js").Sums} Sums
 * @typedef {object} Forest
 * @property {Sums} shown
 * @property {Sums[]} sides before and after in a comparison, and otherwise just `shown`
 * @property {boolean} isBottomUp
 * @property {(Box | null)[]} latest For each function, its newest box. A Map for each parent would
 *     cost more than all else in a zoom.
 */

/** @type {number[]} */
const NO_LEAVES = [];

export class Box {
    /** @param {Forest} forest @param {Box | null} parent @param {number} call @param {number} leaf */
    constructor(forest, parent, call, leaf) {
        this.forest = forest;
        this.parent = parent;
        this.func = forest.shown.calls.func[call];
        this.weight = 0;
        this.calls = [call];
        /** Bottom-up: for each of `calls`, the call below it that was sampled. */
        this.leaves = leaf ? [leaf] : NO_LEAVES;
        /** @type {Box[] | null} */
        this.knownChildren = null;
    }

    /** @param {Omit<Forest, "latest">} forest */
    static root(forest) {
        const root = new Box({...forest, latest: forest.shown.profile.functions.map(() => null)}, null, 0, 0);
        root.weight = forest.shown.all.weight;
        return root;
    }

    /** The heaviest first. */
    get children() {
        if (!this.knownChildren) {
            /** @type {Box[]} */
            const boxes = [];
            if (this.forest.isBottomUp)
                this.addCallers(boxes);
            else
                this.addCallees(boxes);
            if (boxes.length > 1)
                boxes.sort((a, b) => b.weight - a.weight || a.func - b.func);
            while (boxes.length && !boxes[boxes.length - 1].weight)
                boxes.pop();
            this.knownChildren = boxes;
        }
        return this.knownChildren;
    }

    /** @param {Box[]} boxes @param {number} call @param {number} leaf or 0, if not bottom-up */
    addCall(boxes, call, leaf) {
        const {shown: {calls, self, total}, latest} = this.forest;
        let box = latest[calls.func[call]];
        if (box && box.parent === this) {
            box.calls.push(call);
            if (leaf)
                box.leaves.push(leaf);
        } else {
            box = latest[calls.func[call]] = new Box(this.forest, this, call, leaf);
            boxes.push(box);
        }
        box.weight += leaf ? self.weight[leaf] : total.weight[call];
    }

    /** @param {Box[]} boxes */
    addCallees(boxes) {
        const {firstChild, nextSibling} = this.forest.shown.calls;
        for (const call of this.calls) {
            for (let child = firstChild[call]; child; child = nextSibling[child])
                this.addCall(boxes, child, 0);
        }
    }

    /** @param {Box[]} boxes */
    addCallers(boxes) {
        const {shown: {calls}, sides} = this.forest;
        const first = sides[0].self.samples, last = sides[sides.length - 1].self.samples;
        for (let leaf = 1; !this.parent && leaf < calls.count; leaf++) {
            if (first[leaf] || last[leaf])
                this.addCall(boxes, leaf, leaf);
        }
        this.leaves.forEach((leaf, i) => {
            const caller = calls.parent[this.calls[i]];
            if (caller)
                this.addCall(boxes, caller, leaf);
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
