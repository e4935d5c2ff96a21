// The flame graph and its breadcrumbs: scrolling, pointing, zooming and moving by keys.
import {button, byId, freshContext} from "./dom.js";
import {formatShare} from "./format.js";
import {ROW_HEIGHT, layOut, paintBoxes} from "./painter.js";
import {describeBox, hideTooltip, showTooltip} from "./tooltip.js";

/** @typedef {import("./painter.js").Place} Place */

const USUAL_CRUMBS = 6;
const ROWS_OF_CONTEXT = 4;
const NARROWEST_TRUNK = 0.7;

export class Graph {
    /** @param {import("./model.js").Model} model */
    constructor(model) {
        this.model = model;
        this.scroller = byId("graph");
        this.extent = byId("graph-extent");
        this.canvas = /** @type {HTMLCanvasElement} */ (byId("graph-canvas"));
        /** @type {Place[][]} */
        this.rows = [];
        /** @type {Place | undefined} Where the pointer is, or where the arrow keys have led. */
        this.current = undefined;
        this.search = "";

        this.scroller.addEventListener("scroll", () => this.paint());
        this.scroller.addEventListener("wheel", () => this.point(undefined), {passive: true});
        this.scroller.addEventListener("blur", () => this.point(undefined));
        this.canvas.addEventListener("mouseleave", () => this.point(undefined));
        this.canvas.addEventListener("mousemove", event => {
            if (this.point(this.placeUnder(event)))
                showTooltip(event.clientX, event.clientY);
        });
        this.canvas.addEventListener("click", event => this.zoom(this.placeUnder(event)));
        this.canvas.addEventListener("contextmenu", event => {
            const place = this.placeUnder(event);
            if (place) {
                event.preventDefault();
                model.update({func: String(place.box.func), details: "1"}, false);
            }
        });
    }

    render() {
        const {focus, state: {search}} = this.model, [top] = this.rows;
        const isNew = !top || top[0].box !== focus;
        if (isNew) {
            this.scroller.scrollTop = 0;
            this.renderCrumbs();
        }
        this.point(undefined);
        this.rows = layOut(focus, this.extent.clientWidth);
        this.extent.style.height = `${this.rows.length * ROW_HEIGHT + 8}px`;
        if (this.model.matches && (isNew || search !== this.search))
            this.reveal(this.depthOfWidestMatch(this.model.matches.functions));
        else if (isNew && !focus.parent)
            this.reveal(this.depthOfFirstFork());
        this.search = search;
        this.paint();
    }

    /** A runtime's start-up can fill the first screen with one box after another. */
    depthOfFirstFork() {
        const narrowest = NARROWEST_TRUNK * this.extent.clientWidth;
        return this.rows.findIndex(([first]) => first.width < narrowest);
    }

    /** @param {ArrayLike<boolean>} isMatch by function */
    depthOfWidestMatch(isMatch) {
        let widest = {width: 0, depth: -1};
        for (const place of this.rows.flat()) {
            if (isMatch[place.box.func] && place.width > widest.width)
                widest = place;
        }
        return widest.depth;
    }

    /**
     * Scrolls, unless the row and a few below it are in sight.
     * @param {number} depth or -1 for none
     */
    reveal(depth) {
        const {scrollTop, clientHeight} = this.scroller, y = depth * ROW_HEIGHT;
        const context = ROWS_OF_CONTEXT * ROW_HEIGHT;
        if (depth >= 0 && (y < scrollTop || y + 2 * context > scrollTop + clientHeight))
            this.scroller.scrollTop = y - context;
    }

    renderCrumbs(most = USUAL_CRUMBS) {
        const {model} = this, {focus} = model, crumbs = byId("crumbs");
        const buttons = [];
        for (let at = /** @type {typeof focus | null} */ (focus); at; at = at.parent) {
            const box = at, {label, name} = model.profile.functions[box.func];
            buttons.push(Object.assign(button("", () => model.zoomTo(box), label), {title: name}));
        }
        if (buttons.reverse().length > most)
            buttons.splice(1, buttons.length + 1 - most, button("gap", () => this.renderCrumbs(Infinity), "…"));
        crumbs.classList.toggle("whole", most === Infinity);
        crumbs.replaceChildren(...buttons.flatMap(crumb => ["›", crumb]).slice(1));
        byId("zoomed").textContent = focus.parent
            ? `${formatShare(model.shareOf(focus.weight))} · ${model.formatWeight(focus.weight)}` : "";
    }

    paint() {
        const {scrollTop, clientHeight} = this.scroller;
        this.canvas.style.height = `${clientHeight}px`;
        const context = freshContext(this.canvas, this.extent.clientWidth, clientHeight);
        context.translate(0, -scrollTop);
        const first = Math.floor(scrollTop / ROW_HEIGHT);
        const end = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT);
        paintBoxes(context, this.model, this.rows.slice(first, end).flat());
    }

    /** @param {MouseEvent} event */
    placeUnder(event) {
        const {left, top} = this.extent.getBoundingClientRect(), x = event.clientX - left;
        const row = this.rows[Math.floor((event.clientY - top) / ROW_HEIGHT)] || [];
        return row.find(place => x >= place.x && x < place.x + place.width);
    }

    /** @param {Place | undefined} place */
    point(place) {
        const outline = byId("outline");
        if (place && place !== this.current) {
            describeBox(this.model, place.box);
            outline.style.cssText = `left: ${place.x}px; top: ${place.depth * ROW_HEIGHT}px; ` +
                `width: ${place.width - 1}px; height: ${ROW_HEIGHT - 1}px`;
        }
        if (!place)
            hideTooltip();
        outline.hidden = !place;
        this.canvas.style.cursor = place ? "pointer" : "";
        return this.current = place;
    }

    /**
     * The top box leads back out.
     * @param {Place | undefined} place
     */
    zoom(place) {
        if (place)
            this.model.zoomTo(place.depth === 0 && place.box.parent || place.box);
    }

    /** @param {Place} from @param {string} key @returns {Place | undefined} */
    neighbour(from, key) {
        const [above, row, below] = [-1, 0, 1].map(step => this.rows[from.depth + step] || []);
        if (key === "ArrowUp")
            return above.find(place => place.box === from.box.parent);
        if (key === "ArrowDown")
            return below.find(place => place.box.parent === from.box);
        return row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
    }

    /** @param {string} key an arrow */
    move(key) {
        if (!this.rows.length)
            return;
        const from = this.current || this.rows[0][0];
        this.scroller.focus();
        this.point(this.neighbour(from, key) || from);
        byId("outline").scrollIntoView({block: "nearest"});
        const {left, bottom} = byId("outline").getBoundingClientRect();
        showTooltip(left, bottom - 8);
    }
}
