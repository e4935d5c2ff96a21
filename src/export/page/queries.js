// Questions about functions: which match a search, and who calls one, what it calls, and from where.

/**
 * @typedef {import("./sums.js").Sums} Sums
 * @typedef {{functions: boolean[], calls: Uint8Array, weight: number}} Matches
 *     `calls` marks each call that has a matching function in its stack.
 */

/**
 * Names are full of brackets and dots, so a regular expression is the second choice.
 * @param {import("./profile.js").Func[]} functions @param {string} query
 */
function matchingFunctions(functions, query) {
    const text = query.toLowerCase();
    // Among template arguments, nearly every name of a C++ program occurs nearly everywhere.
    for (const key of /** @type {const} */ (["label", "name", "module"])) {
        const matches = functions.map(func => func[key].toLowerCase().includes(text));
        if (matches.includes(true))
            return matches;
    }
    try {
        const pattern = new RegExp(query, "i");
        return functions.map(func => pattern.test(func.label));
    } catch (notAnExpression) {
        return functions.map(() => false);
    }
}

/** @param {Sums} sums @param {string} query @returns {Matches} */
export function search({profile, calls, self}, query) {
    const root = calls.func[0], nameless = {...profile.functions[root], label: "", name: ""};
    const functions = matchingFunctions(
        profile.functions.map((func, i) => i === root ? nameless : func), query);
    const matches = {functions, calls: new Uint8Array(calls.count), weight: 0};
    for (let call = 1; call < calls.count; call++) {
        if (matches.calls[calls.parent[call]] || functions[calls.func[call]]) {
            matches.calls[call] = 1;
            matches.weight += self.weight[call];
        }
    }
    return matches;
}

/**
 * @template Key
 * @param {Map<Key, number>} weights @param {Key} key @param {number} weight
 */
function addWeight(weights, key, weight) {
    if (weight)
        weights.set(key, (weights.get(key) || 0) + weight);
}

/**
 * @template Key
 * @param {Map<Key, number>} weights
 */
function heaviestFirst(weights) {
    return [...weights].sort((a, b) => b[1] - a[1]);
}

/**
 * The frames of these calls by source line. A caller's line is that of its call.
 * @param {Sums} sums @param {number[]} members @param {Float64Array} [weights] for each call
 */
export function linesOf({profile, calls, total}, members, weights = total.weight) {
    /** @type {Map<number, number>} */
    const ofFrames = new Map();
    for (const call of members)
        addWeight(ofFrames, calls.frame[call], weights[call]);
    /** @type {Map<string, number>} */
    const lines = new Map();
    for (const [index, weight] of ofFrames) {
        const frame = profile.frames[index];
        if (frame && frame.file)
            addWeight(lines, frame.line ? `${frame.file}:${frame.line}` : frame.file, weight);
    }
    return heaviestFirst(lines);
}

/**
 * Each sample counts once: for the caller of the function's outermost call, and for the callee and
 * the line of its innermost. So callers add up to its total, and callees to that less its self.
 * @param {Sums} sums @param {number} func
 */
export function neighboursOf(sums, func) {
    const {calls, self, total} = sums;
    /** @type {Map<number, number>[]} */
    const [callers, callees] = [new Map(), new Map()];
    const members = [], innermost = new Int32Array(calls.count), callee = new Int32Array(calls.count);
    const lineWeights = new Float64Array(calls.count);
    for (let call = 1; call < calls.count; call++) {
        const parent = calls.parent[call];
        if (calls.func[call] === func) {
            innermost[call] = call;
            members.push(call);
            if (!calls.isRecursive[call])
                addWeight(callers, calls.func[parent], total.weight[call]);
        } else if (innermost[parent]) {
            innermost[call] = innermost[parent];
            callee[call] = innermost[call] === parent ? calls.func[call] : callee[parent];
            addWeight(callees, callee[call], self.weight[call]);
        }
        lineWeights[innermost[call]] += self.weight[call];
    }
    return {
        callers: heaviestFirst(callers).filter(([caller]) => caller !== calls.func[0]),
        callees: heaviestFirst(callees),
        lines: linesOf(sums, members, lineWeights),
    };
}
