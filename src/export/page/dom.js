// Making and finding elements. Names get into the page as text nodes only, never as markup.

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
}

/** @param {string} className @param {() => void} action @param {(Node | string)[]} children */
export function button(className, action, ...children) {
    const made = element("button", className, ...children);
    made.addEventListener("click", action);
    return made;
}

/** @param {string} colour */
export function swatch(colour) {
    const made = element("span", "swatch");
    made.style.background = colour;
    return made;
}

/**
 * Tints a share of an element's width.
 * @param {HTMLElement} target @param {number} share
 */
export function withMeter(target, share) {
    target.classList.add("meter");
    target.style.setProperty("--share", share.toFixed(4));
    return target;
}

/**
 * Clears a canvas and sizes it to the screen's pixels. It is then drawn on in CSS pixels.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function freshContext(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    context.textBaseline = "middle";
    return context;
}
