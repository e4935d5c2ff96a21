// The profile's stacks as one tree. A call is a stack under one thread's name; calls of one function
// from different lines are still apart. Call 0 is the root, and a parent comes before its children.
import {Kind} from "./profile.js";

/** @typedef {import("./profile.js").Profile} Profile */

/**
 * The rows of each name that threads have; "" stands for no thread.
 * @param {Profile} profile
 */
function rowsByComm({rows, threads}) {
    /** @type {Map<string, number[]>} */
    const groups = new Map(threads.map(thread => [thread.comm, []]));
    const ofThread = threads.map(thread => groups.get(thread.comm) || []);
    for (let row = 0; row < rows.count; row++)
        ofThread[rows.thread[row]].push(row);
    return groups;
}

export class Calls {
    /**
     * Adds a function to the profile for the root, and one for each thread's name.
     * @param {Profile} profile
     */
    constructor(profile) {
        this.count = 0;
        this.parent = new Int32Array(profile.stacks.count + 1);
        this.func = new Int32Array(this.parent.length);
        /** -1 for the root and for a thread. */
        this.frame = new Int32Array(this.parent.length);
        this.ofRow = new Int32Array(profile.rows.count);

        const addHeading = (/** @type {number} */ parent, /** @type {string} */ name) => {
            const func = {label: name, name, module: "", kind: Kind.THREAD, isInlined: false};
            return this.add(parent, profile.functions.push(func) - 1, -1);
        };
        addHeading(-1, "all");
        const callOfStack = new Int32Array(profile.stacks.count).fill(-1);
        for (const [comm, rows] of rowsByComm(profile))
            this.addRows(profile, rows, comm ? addHeading(0, comm) : 0, callOfStack);

        /** 0 for none. */
        this.firstChild = new Int32Array(this.count);
        this.nextSibling = new Int32Array(this.count);
        for (let call = this.count - 1; call > 0; call--) {
            this.nextSibling[call] = this.firstChild[this.parent[call]];
            this.firstChild[this.parent[call]] = call;
        }
        /** Whether a caller has the same function, so that a total has counted this call already. */
        this.isRecursive = new Uint8Array(this.count);
        this.findRecursion(profile.functions.length);
    }

    /** @param {number} parent @param {number} func @param {number} frame */
    add(parent, func, frame) {
        if (this.count === this.parent.length) {
            [this.parent, this.func, this.frame] = [this.parent, this.func, this.frame].map(old => {
                const grown = new Int32Array(2 * old.length);
                grown.set(old);
                return grown;
            });
        }
        this.parent[this.count] = parent;
        this.func[this.count] = func;
        this.frame[this.count] = frame;
        return this.count++;
    }

    /**
     * @param {Profile} profile @param {number[]} rows @param {number} root
     * @param {Int32Array} callOfStack Its entries from earlier roots are below any new call.
     */
    addRows({stacks, frames, rows: {stack: stackOfRow}}, rows, root, callOfStack) {
        const first = this.count, path = [];
        for (const row of rows) {
            let stack = stackOfRow[row];
            for (; stack >= 0 && callOfStack[stack] < first; stack = stacks.caller[stack])
                path.push(stack);
            let call = stack < 0 ? root : callOfStack[stack];
            for (let next = path.pop(); next !== undefined; next = path.pop()) {
                const frame = stacks.frame[next];
                call = callOfStack[next] = this.add(call, frames[frame].func, frame);
            }
            this.ofRow[row] = call;
        }
    }

    /** @param {number} functionCount */
    findRecursion(functionCount) {
        const active = new Int32Array(functionCount);
        for (let call = this.firstChild[0]; call;) {
            this.isRecursive[call] = active[this.func[call]]++ > 0 ? 1 : 0;
            let next = this.firstChild[call];
            for (; !next && call; call = this.parent[call]) {
                active[this.func[call]]--;
                next = this.nextSibling[call];
            }
            call = next;
        }
    }
}
