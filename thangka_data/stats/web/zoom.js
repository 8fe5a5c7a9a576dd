// Zooming and moving the viewer's pictures, which all show the same place.

const MOST_ZOOM = 24, MOST_ZOOM_TO_BOX = 4;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class Zoom {
  constructor(container) {
    this.container = container;
    this.pointers = new Map();
    container.addEventListener("wheel", event => this.onWheel(event), {passive: false});
    container.onpointerdown = event => this.onPress(event);
    container.onpointermove = event => this.onMove(event);
    container.onpointerup = container.onpointercancel = event => this.pointers.delete(event.pointerId);
    container.ondblclick = event => this.factor > 1 ? this.fit() : this.by(3, this.offsetOf(event));
    new ResizeObserver(() => this.extent && this.apply()).observe(container);
  }

  /** `extent` is the pictures' width and height, in the units of `centre` and of boxes. */
  start(extent) {
    this.extent = extent;
    this.fit();
  }

  fit() {
    this.factor = 1;
    this.centre = this.extent.map(side => side / 2);
    this.apply();
  }

  /** With room round it, to see what it belongs to. */
  toBox([x1, y1, x2, y2]) {
    const [width, height] = this.paneSize();
    const scale = 0.5 * Math.min(width / Math.max(x2 - x1, 1), height / Math.max(y2 - y1, 1));
    this.factor = clamp(scale / this.fittingScale(), 1, MOST_ZOOM_TO_BOX);
    this.centre = [(x1 + x2) / 2, (y1 + y2) / 2];
    this.apply();
  }

  /** The point at `offset` pixels from the pane's middle stays where it is. */
  by(ratio, offset = [0, 0]) {
    const before = this.scale();
    this.factor = clamp(this.factor * ratio, 1, MOST_ZOOM);
    this.move(offset.map(pixels => pixels * (1 - this.scale() / before)));
  }

  move(pixels) {
    this.centre = this.centre.map((value, axis) => value - pixels[axis] / this.scale());
    this.apply();
  }

  paneSize() {
    const pane = this.container.firstElementChild;
    return [pane.clientWidth || 1, pane.clientHeight || 1];
  }

  fittingScale() {
    return Math.min(...this.paneSize().map((side, axis) => side / this.extent[axis]));
  }

  scale() {
    return this.factor * this.fittingScale();
  }

  apply() {
    const scale = this.scale(), pane = this.paneSize();
    const overhang = this.factor > 1 ? data.grid / 20 : 0;  // a point may lie off the painting
    this.centre = this.centre.map((value, axis) => {
      const half = Math.min(pane[axis] / scale - 2 * overhang, this.extent[axis]) / 2;
      return clamp(value, half, this.extent[axis] - half);
    });
    const [left, top] = this.centre.map((value, axis) => pane[axis] / 2 - value * scale);
    const [width, height] = this.extent.map(side => side * scale);
    for (const {style} of this.container.querySelectorAll(".picture")) {
      Object.assign(style, {left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px`});
    }
    this.container.classList.toggle("small", Math.max(width, height) < 600);
  }

  offsetOf(event) {
    const pane = (event.target.closest(".pane") ?? this.container.firstElementChild).getBoundingClientRect();
    return [event.clientX - pane.x - pane.width / 2, event.clientY - pane.y - pane.height / 2];
  }

  onWheel(event) {
    event.preventDefault();
    const speed = event.ctrlKey ? 0.01 : 0.002;  // a touchpad's pinch comes with Ctrl, in small steps
    this.by(Math.exp(-clamp(event.deltaY, -120, 120) * speed), this.offsetOf(event));
  }

  onPress(event) {
    if (event.button) return;
    this.pointers.set(event.pointerId, event);
    event.target.setPointerCapture(event.pointerId);
  }

  onMove(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) return;
    this.pointers.set(event.pointerId, event);
    const other = [...this.pointers.values()].find(pointer => pointer !== event);
    if (!other) return this.move([event.clientX - before.clientX, event.clientY - before.clientY]);
    const gap = pointer => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
    this.by(gap(event) / gap(before), this.offsetOf(other));
  }
}
