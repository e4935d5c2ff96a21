// The choice of view, event, process and thread, and the search field.
import {byId} from "./dom.js";
import {formatCounted, formatShare} from "./format.js";
import {processKey} from "./model.js";

/** @typedef {import("./model.js").Model} Model */

/** @param {string} id */
function fieldById(id) {
    return /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));
}

function segmentButtons() {
    return [...byId("toolbar").querySelectorAll("button")].map(segment =>
        ({segment, key: /** @type {keyof Model["state"]} */ (segment.dataset.key)}));
}

/** @param {Model} model @param {string} view */
export function showView(model, view) {
    if (view !== model.state.view)
        model.update({view, zoom: ""});
}

/** @param {Model} model */
export function connectToolbar(model) {
    for (const {segment, key} of segmentButtons()) {
        segment.addEventListener("click",
            () => key === "view" ? showView(model, segment.value) : model.update({[key]: segment.value}));
    }
    for (const key of ["event", "process", "thread"])
        byId(key).addEventListener("change", () => model.update({
            ...key === "process" ? {thread: ""} : {}, [key]: fieldById(key).value}));
    byId("search").addEventListener("input", () => model.update({search: fieldById("search").value}, false));
}

/**
 * A list with nothing to choose between is hidden.
 * @param {string} id @param {string} all the text of the first option, if there is to be one
 * @param {[value: number, text: string][]} options
 */
function fillList(id, all, options) {
    byId(id).replaceChildren(all && new Option(all, ""));
    for (const [value, text] of options)
        byId(id).append(new Option(text, String(value)));
    byId(id).hidden = options.length < 2;
}

/** @param {Model} model */
function fillLists({profile: {events, threads, rows, comparison}, state}) {
    const weights = threads.map(() => 0), hasRows = events.map(() => false);
    for (let row = 0; row < rows.count; row++) {
        hasRows[rows.event[row]] = true;
        weights[rows.thread[row]] += rows.event[row] === Number(state.event) ? rows.weight[row] : 0;
    }
    /** @type {Map<string, {first: number, busiest: number, weight: number}>} */
    const processes = new Map();
    threads.forEach((thread, i) => {
        const process = processes.get(processKey(thread)) || {first: i, busiest: i, weight: 0};
        processes.set(processKey(thread), process);
        process.weight += weights[i];
        process.busiest = weights[i] > weights[process.busiest] ? i : process.busiest;
    });

    const all = weights.reduce((sum, weight) => sum + weight, 0);
    const hasHosts = threads.some(thread => thread.host !== threads[0].host);
    /** @type {(index: number, id: "pid" | "tid", weight: number) => string} */
    const describe = (index, id, weight) => {
        const thread = threads[index], host = hasHosts && thread.host ? `${thread.host}: ` : "";
        return `${host}${thread.comm} (${thread[id]}) · ${formatShare(weight / all, 1)}`;
    };
    const leader = state.process && threads[Number(state.process)];
    fillList("event", "", [...events.keys()].filter(i => hasRows[i] && !comparison).map(i => [i, events[i].name]));
    fillList("process", "All processes", [...comparison ? [] : processes.values()]
        .sort((a, b) => b.weight - a.weight)
        .map(({first, busiest, weight}) => [first, describe(busiest, "pid", weight)]));
    fillList("thread", "All threads", [...comparison ? [] : threads.keys()]
        .filter(i => !leader || processKey(threads[i]) === processKey(leader))
        .sort((a, b) => weights[b] - weights[a]).map(i => [i, describe(i, "tid", weights[i])]));
}

/** @param {Model} model */
export function renderToolbar(model) {
    const {state, matches} = model;
    for (const {segment, key} of segmentButtons())
        segment.setAttribute("aria-pressed", String(state[key] === segment.value));
    model.remember("lists", [state.event, state.process], () => fillLists(model));
    for (const key of /** @type {const} */ (["event", "process", "thread", "search"])) {
        if (fieldById(key).value !== state[key])
            fieldById(key).value = state[key];
    }
    const count = matches && matches.functions.filter(
        (isMatch, func) => isMatch && model.shown.functionTotal.samples[func]).length;
    byId("matched").textContent = !matches ? "" : !count ? "No match"
        : `${formatShare(model.shareOf(matches.weight))} in ${formatCounted(count, "function")}`;
}
