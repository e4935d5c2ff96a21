// Puts the page together, and hands each key to the part that it is for.
import {renderDetails} from "./details.js";
import {byId} from "./dom.js";
import {Graph} from "./graph.js";
import {renderHeading, renderSummary} from "./heading.js";
import {Model} from "./model.js";
import {readProfile} from "./profile.js";
import {Table} from "./table.js";
import {Timeline} from "./timeline.js";
import {connectToolbar, renderToolbar, showView} from "./toolbar.js";
import {hideTooltip} from "./tooltip.js";

class Page {
    /** @param {Model} model */
    constructor(model) {
        this.model = model;
        this.graph = new Graph(model);
        this.table = new Table(model);
        this.timeline = new Timeline(model);
        model.onChange = () => this.render();
        document.body.classList.toggle("comparison", Boolean(model.profile.comparison));
        renderHeading(model.profile);
        connectToolbar(model);

        const prefersDark = matchMedia("(prefers-color-scheme: dark)");
        prefersDark.addEventListener("change", () => this.setTheme(prefersDark.matches));
        byId("theme").addEventListener("click", () => this.setTheme());
        byId("toggle-details").addEventListener("click", () => this.toggleDetails());
        for (const [opener, id] of [["quality", "trust"], ["show-help", "help"]]) {
            const dialog = /** @type {HTMLDialogElement} */ (byId(id));
            byId(opener).addEventListener("click", () => dialog.showModal());
            dialog.addEventListener("click", () => String(getSelection()) || dialog.close());
        }
        addEventListener("resize", () => this.render());
        addEventListener("keydown", event => this.press(event));
        this.setTheme(prefersDark.matches);
    }

    get showsTable() {
        return this.model.state.view === "functions";
    }

    render() {
        const {model, showsTable} = this, showsDetails = showsTable || Boolean(model.state.details);
        document.body.classList.toggle("table", showsTable);
        byId("details").hidden = !showsDetails;
        byId("toggle-details").setAttribute("aria-pressed", String(showsDetails));
        hideTooltip();
        renderSummary(model);
        renderToolbar(model);
        this.timeline.render();
        (showsTable ? this.table : this.graph).render();
        if (showsDetails)
            renderDetails(model, showsTable ? this.table.selected : model.selected);
    }

    /** @param {boolean} [dark] by default, the other one */
    setTheme(dark) {
        document.documentElement.classList.toggle("dark", dark);
        this.render();
    }

    /** They turn to the box that is pointed at, and close if they are about it already. */
    toggleDetails() {
        const {state} = this.model, {current} = this.graph;
        const func = current ? String(current.box.func) : state.func;
        this.model.update({func, details: state.details && func === state.func ? "" : "1"}, false);
    }

    clearOneChoice() {
        const key = /** @type {const} */ (["search", "zoom", "span"]).find(name => this.model.state[name]);
        byId("search").blur();
        if (key)
            this.model.update({[key]: ""});
    }

    /** @param {KeyboardEvent} event @returns {(() => void) | undefined} */
    actionFor({key, target}) {
        const {model, graph} = this;
        if (key === "Escape")
            return () => this.clearOneChoice();
        if (target instanceof HTMLInputElement)
            return key === "Enter" ? () => target.blur() : undefined;
        if (target instanceof HTMLSelectElement || (key === "Enter" && target instanceof HTMLButtonElement))
            return undefined;
        if (key.startsWith("Arrow"))
            return () => (this.showsTable ? this.table : graph).move(key);
        return {
            "1": () => showView(model, "flame"),
            "2": () => showView(model, "bottom-up"),
            "3": () => showView(model, "functions"),
            "/": () => /** @type {HTMLInputElement} */ (byId("search")).select(),
            "?": () => byId("show-help").click(),
            "d": () => this.toggleDetails(),
            "t": () => this.setTheme(),
            "enter": () => this.showsTable || graph.zoom(graph.current),
            "backspace": () => model.zoomTo(model.focus.parent || model.focus),
        }[key.toLowerCase()];
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
        const action = isTaken || document.querySelector("dialog[open]") ? undefined : this.actionFor(event);
        if (action) {
            event.preventDefault();
            action();
        }
    }
}

new Page(new Model(readProfile(JSON.parse(byId("profile").textContent || ""))));
