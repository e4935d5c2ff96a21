// What the reader has chosen, and all that follows from it. The choices live in the address, so that
// the back button undoes them and a link repeats them.
import {Box} from "./boxes.js";
import {Calls} from "./calls.js";
import {formatWeight} from "./format.js";
import {search} from "./queries.js";
import {Sums} from "./sums.js";

/**
 * Each is text, as in the address; "" is none, or all.
 * @typedef {object} State
 * @property {string} view "flame", "bottom-up" or "functions"
 * @property {string} event
 * @property {string} process the index of its first thread
 * @property {string} thread
 * @property {string} span buckets, as "from-to"
 * @property {string} zoom functions, with dots between
 * @property {string} search
 * @property {string} func the selected one
 * @property {string} details "1" if they are shown beside a graph
 * @property {string} by "share" or "weight", in a comparison
 */

/** @param {import("./profile.js").Thread} thread */
export function processKey(thread) {
    return `${thread.host} ${thread.pid}`;
}

export class Model {
    /** @param {import("./profile.js").Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.calls = new Calls(profile);
        /** @type {State} */
        this.defaults = {
            view: "flame", event: String(profile.chosenEvent), process: "", thread: "", span: "",
            zoom: "", search: "", func: "", details: "",
            by: profile.comparison && profile.comparison.byWeight ? "weight" : "share",
        };
        this.state = this.stateInAddress();
        /** @type {Map<string, {inputs: unknown[], value: unknown}>} */
        this.memory = new Map();
        this.onChange = () => {};
        addEventListener("popstate", () => {
            this.state = this.stateInAddress();
            this.onChange();
        });
    }

    /** @returns {State} */
    stateInAddress() {
        return {...this.defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1)))};
    }

    /**
     * @param {Partial<State>} changes
     * @param {boolean} isStep whether the back button should stop here
     */
    update(changes, isStep = true) {
        this.state = {...this.state, ...changes};
        const chosen = Object.entries(this.state).filter(
            ([key, value]) => value !== this.defaults[/** @type {keyof State} */ (key)]);
        const hash = new URLSearchParams(chosen).toString();
        this.onChange();
        if (hash !== location.hash.slice(1))
            history[isStep ? "pushState" : "replaceState"](null, "", `#${hash}`);
    }

    /**
     * Computes a value anew only when one of its inputs has changed.
     * @template Value
     * @param {string} name @param {unknown[]} inputs @param {() => Value} compute
     */
    remember(name, inputs, compute) {
        let known = this.memory.get(name);
        if (!known || known.inputs.some((input, i) => input !== inputs[i]))
            this.memory.set(name, known = {inputs, value: compute()});
        return /** @type {Value} */ (known.value);
    }

    get span() {
        const [from, to] = this.state.span.split("-").map(Number);
        return from >= 0 && from < to && to <= this.profile.buckets ? {from, to} : {from: 0, to: 0};
    }

    /** Before and after in a comparison; otherwise only the chosen event. */
    get sides() {
        const {profile, state: {event, process, thread, span}} = this;
        const events = profile.comparison ? [0, 1] : [Number(event)];
        return this.remember("sides", [events[0], process, thread, span], () => {
            const leader = process && profile.threads[Number(process)];
            const threads = profile.threads.map((candidate, i) => thread ? i === Number(thread)
                : !leader || processKey(candidate) === processKey(leader));
            return events.map(one => new Sums(profile, this.calls, {event: one, threads, ...this.span}));
        });
    }

    get shown() {
        return this.sides[this.profile.comparison && this.state.event !== "0" ? 1 : 0];
    }

    /** The box that is zoomed to. */
    get focus() {
        const {shown, sides, state: {view, zoom}} = this, isBottomUp = view === "bottom-up";
        const root = this.remember("root", [shown, isBottomUp], () => Box.root({shown, sides, isBottomUp}));
        return root.descend(zoom ? zoom.split(".").map(Number) : []);
    }

    /** @param {Box} box */
    zoomTo(box) {
        this.update({zoom: box.path.join("."), func: box.parent ? String(box.func) : ""});
    }

    get matches() {
        const {shown, state: {search: query}} = this;
        return this.remember("matches", [shown, query], () => query ? search(shown, query) : null);
    }

    /** The index of the selected function, or -1. */
    get selected() {
        const index = Number(this.state.func);
        return this.state.func && this.profile.functions[index] ? index : -1;
    }

    get by() {
        return this.state.by === "weight" ? "weight" : "share";
    }

    get event() {
        return this.profile.events[Number(this.state.event)] || {name: "", unit: ""};
    }

    /** @param {number} weight */
    formatWeight(weight) {
        return formatWeight(weight, this.event.unit);
    }

    /** @param {number} weight */
    shareOf(weight) {
        return weight / this.shown.all.weight || 0;
    }
}
