// What the page says about the profile as a whole: its size, its quality and its colours.
import {KIND_STYLES, colourOfChange, colourOfCode} from "./colours.js";
import {byId, element, swatch} from "./dom.js";
import {formatCount, formatCounted, formatShare, formatSigned, formatTime} from "./format.js";
import {changeOf} from "./noise.js";
import {Kind} from "./profile.js";

/** @typedef {import("./model.js").Model} Model */

/**
 * Those that are 0 are worth saying only for losses and names.
 * @param {import("./profile.js").Quality} quality
 * @returns {[verdict: string, isWarning: boolean, meaning: string][]}
 */
function verdictsOn({isComplete, lost, throttles, unnamedShare, cutShare, unverified}) {
    /** @type {[unknown, string, boolean, string][]} */
    const all = [
        [!isComplete, "Incomplete recording", true,
            "The file is damaged or was never finished. These are the samples before the damage."],
        [true, `${formatCounted(lost, "record")} lost`, lost > 0,
            "The kernel drops records when its buffer is full. Lost samples are missing from every figure."],
        [throttles, `Throttled ${formatCounted(throttles, "time")}`, true,
            "The kernel paused sampling because it took too much time. A lower rate avoids that."],
        [true, `${formatShare(unnamedShare, 1)} unnamed`, unnamedShare >= 0.01,
            "Frames without a symbol, in missing binaries, or outside any mapping. They bear their library's name."],
        [cutShare, `${formatShare(cutShare, 1)} truncated`, cutShare >= 0.01,
            "Stacks whose outermost callers are not known. They are gathered under [truncated]."],
        [unverified, "Unverified names", true,
            `${formatCounted(unverified, "frame")} got names from binaries that may not be the recorded ones.`],
    ];
    return all.filter(([applies]) => applies).map(([, ...verdict]) => verdict);
}

/** @param {import("./profile.js").Profile} profile */
export function renderHeading({title, quality, modules}) {
    document.title = `${title} · perflens`;
    byId("title").textContent = title;
    for (const [verdict, isWarning, meaning] of verdictsOn(quality)) {
        const className = isWarning ? "verdict warning" : "verdict";
        byId("quality").append(element("span", className, verdict));
        byId("trust-list").append(element("dt", className, verdict), element("dd", "", meaning));
    }
    for (const {name, problem} of modules) {
        if (problem)
            byId("trust-list").append(element("dt", "verdict warning", name), element("dd", "", problem));
    }
}

/** @param {Model} model */
function summaryOf(model) {
    const {profile: {comparison, duration, buckets}, shown: {all}, sides, event, span} = model;
    if (comparison) {
        const {before, after, isNoise} = changeOf(sides, side => side.all).weight;
        return [comparison.event,
            `${model.formatWeight(before)} → ${model.formatWeight(after)} ` +
                `(${formatSigned(after / before - 1, formatShare)}${isNoise ? ", within noise" : ""})`,
            `${sides.map(side => formatCount(side.all.samples)).join(" and ")} samples`];
    }
    const time = span.to ? duration * (span.to - span.from) / buckets : duration;
    const unit = ["ns", "millionths", event.name].includes(event.unit) ? "" : ` ${event.unit}`;
    return [event.name, all.weight === all.samples ? "" : model.formatWeight(all.weight) + unit,
        formatCounted(all.samples, "sample") + (time ? ` over ${formatTime(time)}` : "")];
}

/** @param {Model} model @returns {string[][]} names and colours */
function legendOf({profile: {comparison, functions, frames}, by}) {
    if (comparison) {
        const [more, less] = by === "share" ? ["Larger share", "Smaller share"] : ["More weight", "Less weight"];
        return [[more, colourOfChange({before: 2, after: 5, isNoise: false})],
            [less, colourOfChange({before: 5, after: 2, isNoise: false})],
            ["~ Within noise", colourOfCode({kind: Kind.THREAD})]];
    }
    const keys = KIND_STYLES.map(({name}, kind) => [name, colourOfCode({kind})])
        .filter((_, kind) => kind !== Kind.THREAD && functions.some(func => func.kind === kind));
    if (frames.some(frame => frame.isInlined))
        keys.push(["Inlined (paler, in italics)", colourOfCode({kind: Kind.USER}, true)]);
    return keys;
}

/** @param {Model} model */
export function renderSummary(model) {
    byId("summary").textContent = summaryOf(model).filter(Boolean).join(" · ");
    byId("empty").hidden = model.shown.all.weight > 0;
    byId("legend").replaceChildren(
        ...legendOf(model).map(([name, colour]) => element("span", "", swatch(colour), name)));
}
