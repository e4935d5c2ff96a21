// The weight over time. Dragging on it, or the arrow keys, select a span.
import {themeValue} from "./colours.js";
import {byId, freshContext} from "./dom.js";
import {formatCount, formatTime} from "./format.js";

const AXIS_HEIGHT = 18;
const LEAST_TICK_DISTANCE = 90;

/** @param {number} least */
function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
}

export class Timeline {
    /** @param {import("./model.js").Model} model */
    constructor(model) {
        this.model = model;
        this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline-canvas"));
        /** @type {{anchor: number, from: number, to: number} | null} */
        this.drag = null;
        byId("timeline").hidden = !model.profile.buckets;
        byId("span").addEventListener("click", () => this.select(0, 0));
        this.canvas.addEventListener("keydown", event => this.moveByKey(event));
        this.canvas.addEventListener("pointerdown", event => {
            if (event.button)
                return;
            this.canvas.setPointerCapture(event.pointerId);
            this.drag = {anchor: this.edgeNear(event), from: 0, to: 0};
        });
        this.canvas.addEventListener("pointermove", event => {
            if (!this.drag)
                return;
            const {anchor} = this.drag, edge = this.edgeNear(event);
            this.drag = {anchor, from: Math.min(anchor, edge), to: Math.max(anchor, edge)};
            this.render();
        });
        this.canvas.addEventListener("lostpointercapture", () => {
            const {from, to} = this.drag || model.span;
            this.drag = null;
            this.select(from, to);
        });
    }

    /** @param {PointerEvent} event */
    edgeNear(event) {
        const {left, width} = this.canvas.getBoundingClientRect(), {buckets} = this.model.profile;
        return Math.max(0, Math.min(buckets, Math.round((event.clientX - left) / width * buckets)));
    }

    /** @param {number} from @param {number} to */
    select(from, to) {
        this.model.update({span: from < to ? `${from}-${to}` : ""});
    }

    /** @param {KeyboardEvent} event */
    moveByKey(event) {
        if (event.altKey || (event.key !== "ArrowLeft" && event.key !== "ArrowRight"))
            return;
        event.preventDefault();
        const {span: {from, to}, profile: {buckets}} = this.model;
        const step = Math.min(event.key === "ArrowLeft" ? -buckets / 40 : buckets / 40, buckets - to);
        if (!to)
            this.select(0, buckets / 10);
        else if (event.shiftKey)
            this.select(from, Math.max(from + 1, to + step));
        else
            this.select(Math.max(0, from + step), Math.max(to - from, to + step));
    }

    render() {
        const {model} = this, {shown, matches, profile: {buckets, duration}} = model;
        if (!buckets)
            return;
        const {clientWidth: width, clientHeight: height} = this.canvas;
        const context = freshContext(this.canvas, width, height);
        const [all, matched] = model.remember("timeline", [shown, matches],
            () => [shown.overTime(), matches && shown.overTime(matches.calls)]);
        const scale = (height - AXIS_HEIGHT - 8) / Math.max(...all);
        this.paintBars(context, all, scale, matched ? "line" : "bars");
        if (matched)
            this.paintBars(context, matched, scale, "match");
        this.paintAxis(context);

        const {from, to} = this.drag || model.span, label = byId("span");
        label.hidden = from >= to;
        if (label.hidden)
            return;
        this.paintSpan(context, from * width / buckets, to * width / buckets);
        const [start, end, length] = [from, to, to - from].map(n => formatTime(n * duration / buckets));
        label.textContent = `${start} to ${end} (${length}) ×`;
        label.classList.toggle("left", from > buckets - to);
    }

    /**
     * @param {CanvasRenderingContext2D} context @param {Float64Array} weights
     * @param {number} scale @param {string} colour
     */
    paintBars(context, weights, scale, colour) {
        const pixels = this.canvas.width / weights.length;
        const edge = (/** @type {number} */ i) => Math.round(i * pixels) / devicePixelRatio;
        const base = this.canvas.clientHeight - AXIS_HEIGHT, gap = pixels >= 4 ? 1 / devicePixelRatio : 0;
        context.fillStyle = themeValue(colour);
        weights.forEach((weight, i) => weight &&
            context.fillRect(edge(i), base, edge(i + 1) - edge(i) - gap, -Math.max(1, weight * scale)));
    }

    /** @param {CanvasRenderingContext2D} context */
    paintAxis(context) {
        const {clientWidth: width, clientHeight: height} = this.canvas, {duration} = this.model.profile;
        const step = roundStep(duration * LEAST_TICK_DISTANCE / width), base = height - AXIS_HEIGHT;
        const [unit, suffix] = step >= 1e8 ? [1e9, "s"] : step >= 1e5 ? [1e6, "ms"] : [1e3, "µs"];
        context.font = `10.5px ${themeValue("sans")}`;
        for (let time = 0; time < duration * (1 - 40 / width); time += step) {
            const x = Math.round(time / duration * width);
            context.fillStyle = themeValue("line");
            context.fillRect(x - 1, base, 1, AXIS_HEIGHT);
            context.fillStyle = themeValue("faint");
            context.fillText(`${formatCount(time / unit)} ${suffix}`, x + 6, base + AXIS_HEIGHT / 2 + 1);
        }
    }

    /** @param {CanvasRenderingContext2D} context @param {number} left @param {number} right */
    paintSpan(context, left, right) {
        const {clientWidth: width, clientHeight: height} = this.canvas;
        context.fillStyle = themeValue("panel");
        context.globalAlpha = 0.7;
        context.fillRect(0, 0, left, height - AXIS_HEIGHT);
        context.fillRect(right, 0, width - right, height - AXIS_HEIGHT);
        context.fillStyle = themeValue("accent");
        context.globalAlpha = 0.1;
        context.fillRect(left, 0, right - left, height);
        context.globalAlpha = 1;
        for (const x of [left, right])
            context.fillRect(Math.round(x) - 1, 0, 2, height);
    }
}
