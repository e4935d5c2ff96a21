// What each call weighs, among the samples that the reader has chosen.

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./calls.js").Calls} Calls
 * @typedef {{weight: number, samples: number, squares: number}} Amount
 * @typedef {{event: number, threads: boolean[], from: number, to: number}} Choice
 *     `from` and `to` are buckets of time; with both 0, all the time is chosen.
 */

/** An amount for each of a range of indexes. */
export class Amounts {
    /** @param {number} count */
    constructor(count) {
        this.weight = new Float64Array(count);
        this.samples = new Float64Array(count);
        this.squares = new Float64Array(count);
    }

    /** @param {number} index @param {Omit<Amounts, "add" | "sum">} from @param {number} at */
    add(index, from, at) {
        this.weight[index] += from.weight[at];
        this.samples[index] += from.samples[at];
        if (from.squares[at])
            this.squares[index] += from.squares[at];
    }

    /** @param {number[]} indexes @returns {Amount} */
    sum(indexes) {
        let weight = 0, samples = 0, squares = 0;
        for (const index of indexes) {
            weight += this.weight[index];
            samples += this.samples[index];
            squares += this.squares[index];
        }
        return {weight, samples, squares};
    }
}

/** @param {Profile} profile @param {Choice} choice */
function chosenRows({rows}, choice) {
    const isChosen = new Uint8Array(rows.count);
    for (let row = 0; row < rows.count; row++)
        isChosen[row] = Number(rows.event[row] === choice.event && choice.threads[rows.thread[row]]);
    return isChosen;
}

export class Sums {
    /** @param {Profile} profile @param {Calls} calls @param {Choice} choice */
    constructor(profile, calls, choice) {
        this.profile = profile;
        this.calls = calls;
        this.isChosen = chosenRows(profile, choice);
        this.self = new Amounts(calls.count);
        if (choice.to)
            this.addCells(choice);
        else
            this.isChosen.forEach((is, row) => is && this.self.add(calls.ofRow[row], profile.rows, row));

        this.total = new Amounts(calls.count);
        this.functionSelf = new Amounts(profile.functions.length);
        this.functionTotal = new Amounts(profile.functions.length);
        for (let call = calls.count - 1; call >= 0; call--)
            this.passUp(call);
        this.all = this.total.sum([0]);
    }

    /** @param {Choice} choice */
    addCells({from, to}) {
        const {count, row, bucket, weight, samples} = this.profile.cells;
        for (let cell = 0; cell < count; cell++) {
            if (this.isChosen[row[cell]] && bucket[cell] >= from && bucket[cell] < to) {
                this.self.weight[this.calls.ofRow[row[cell]]] += weight[cell];
                this.self.samples[this.calls.ofRow[row[cell]]] += samples[cell];
            }
        }
    }

    /** @param {number} call Its children have been passed up already. */
    passUp(call) {
        const {func, parent, isRecursive} = this.calls;
        if (this.self.samples[call]) {
            this.total.add(call, this.self, call);
            this.functionSelf.add(func[call], this.self, call);
        }
        if (!isRecursive[call])
            this.functionTotal.add(func[call], this.total, call);
        if (call)
            this.total.add(parent[call], this.total, call);
    }

    /**
     * The weight in each bucket of time, whatever span is chosen.
     * @param {Uint8Array} [isWanted] for each call
     */
    overTime(isWanted) {
        const {count, row, bucket, weight} = this.profile.cells;
        const weights = new Float64Array(this.profile.buckets);
        for (let cell = 0; cell < count; cell++) {
            if (this.isChosen[row[cell]] && (!isWanted || isWanted[this.calls.ofRow[row[cell]]]))
                weights[bucket[cell]] += weight[cell];
        }
        return weights;
    }
}
