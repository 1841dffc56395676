import type { Drawing } from "./drawing";
import { type Box, grown, type Point } from "./layout";
import { Pen } from "./pen";

const most = { width: 300, height: 130 };
/** A very tall or wide graph is stretched to this, so that it can still be pointed at. */
const least = { width: 80, height: 36 };

/** The whole graph in small, while only a part of it is in view. Pointing at it moves the camera. */
export class Overview {
  private readonly canvas = document.createElement("canvas");
  private readonly window = document.createElement("i");
  private shown?: { drawing: Drawing; pen: Pen; all: Box };

  constructor(
    private readonly host: HTMLElement,
    onPoint: (at: Point) => void,
  ) {
    host.append(this.canvas, this.window);
    const point = (event: PointerEvent) => {
      if (!this.shown || !event.buttons) return;
      const [{ all }, area] = [this.shown, this.canvas.getBoundingClientRect()];
      const [across, down] = [(event.clientX - area.x) / area.width, (event.clientY - area.y) / area.height];
      onPoint({ x: all.x + across * all.width, y: all.y + down * all.height });
    };
    host.addEventListener("pointerdown", point);
    host.addEventListener("pointermove", point);
  }

  update(drawing: Drawing, pen: Pen, view: Box): void {
    const { x, y, width, height } = drawing.layout.bounds;
    this.host.hidden =
      x >= view.x && y >= view.y && x + width <= view.x + view.width && y + height <= view.y + view.height;
    if (this.host.hidden) return;
    if (this.shown?.drawing !== drawing || this.shown.pen !== pen) {
      this.shown = { drawing, pen, all: grown(drawing.layout.bounds, 60) };
      this.paint(drawing, pen, this.shown.all);
    }
    const { all } = this.shown;
    const share = (length: number, of: number) => `${Math.max(0, (100 * length) / of)}%`;
    Object.assign(this.window.style, {
      left: share(view.x - all.x, all.width),
      top: share(view.y - all.y, all.height),
      right: share(all.x + all.width - view.x - view.width, all.width),
      bottom: share(all.y + all.height - view.y - view.height, all.height),
    });
  }

  private paint(drawing: Drawing, { ruler, palette }: Pen, all: Box): void {
    const scale = Math.min(most.width / all.width, most.height / all.height);
    const [width, height] = [Math.max(least.width, all.width * scale), Math.max(least.height, all.height * scale)];
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    this.canvas.style.width = `${width}px`;
    const context = this.canvas.getContext("2d");
    if (!context) return;
    context.scale(this.canvas.width / all.width, this.canvas.height / all.height);
    context.translate(-all.x, -all.y);
    const pen = new Pen(context, ruler, palette);
    pen.zoom = Math.min(0.2, width / all.width);
    drawing.paintAll(pen, all);
  }
}
