import type { IconNode } from "lucide";
import { fonts, type Palette } from "../theme";

export const font = {
  title: `600 13px ${fonts.sans}`,
  small: `400 11px ${fonts.sans}`,
  note: `600 11px ${fonts.sans}`,
  row: `400 12px ${fonts.sans}`,
  strongRow: `600 12px ${fonts.sans}`,
  code: `400 11px ${fonts.mono}`,
};

/** No card has room for more characters, so longer texts need no measuring. */
const longestShown = 120;
const maxRemembered = 50_000;

/** Measures and shortens text. It remembers, as every frame asks again. */
export class Ruler {
  private readonly context = new OffscreenCanvas(1, 1).getContext("2d");
  private readonly widths = new Map<string, number>();

  width(text: string, font: string): number {
    const key = `${font}\n${text.slice(0, longestShown)}`;
    let width = this.widths.get(key);
    if (width === undefined && this.context) {
      if (this.widths.size > maxRemembered) this.widths.clear();
      this.context.font = font;
      width = this.context.measureText(text.slice(0, longestShown)).width;
      this.widths.set(key, width);
    }
    return width ?? 0;
  }

  /** Cuts out the middle, since names that start alike differ at the end. */
  fit(text: string, font: string, room: number): string {
    if (text.length <= longestShown && this.width(text, font) <= room) return text;
    const [head, tail] = [[...text.slice(0, longestShown)], [...text.slice(-longestShown)]];
    const keeping = (n: number) =>
      `${head.slice(0, n - (n >> 1)).join("")}…${tail.slice(tail.length - (n >> 1)).join("")}`;
    let [low, high] = [0, Math.min(head.length, longestShown - 1)];
    while (low < high) {
      const n = (low + high + 1) >> 1;
      if (this.width(keeping(n), font) <= room) low = n;
      else high = n - 1;
    }
    return keeping(low);
  }
}

/** What painting needs, on the screen or for a picture. */
export class Pen {
  private readonly paths = new Map<IconNode, Path2D>();
  /** Detail that is too small to see at this zoom is left out. */
  zoom = 1;

  constructor(
    readonly context: CanvasRenderingContext2D,
    readonly ruler: Ruler,
    public palette: Palette,
  ) {}

  /** Returns the width that the text took. */
  text(text: string, x: number, y: number, font: string, colour: string, room = Infinity): number {
    const shown = this.ruler.fit(text, font, room);
    Object.assign(this.context, { font, fillStyle: colour, textBaseline: "middle", textAlign: "left" });
    this.context.fillText(shown, x, y);
    return this.ruler.width(shown, font);
  }

  box(
    x: number,
    y: number,
    width: number,
    height: number,
    radius: number | number[],
    fill?: string,
    stroke?: string,
    lineWidth = 1,
  ): void {
    const { context } = this;
    context.beginPath();
    context.roundRect(x, y, width, height, radius);
    if (fill) Object.assign(context, { fillStyle: fill }).fill();
    if (stroke) Object.assign(context, { strokeStyle: stroke, lineWidth }).stroke();
  }

  icon(icon: IconNode, x: number, y: number, size: number, colour: string): void {
    const { context } = this;
    const path = this.paths.get(icon) ?? pathOf(icon);
    this.paths.set(icon, path);
    context.save();
    context.transform(size / 24, 0, 0, size / 24, x - size / 2, y - size / 2);
    Object.assign(context, { strokeStyle: colour, lineWidth: 2.1, lineCap: "round", lineJoin: "round" }).stroke(path);
    context.restore();
  }
}

function pathOf(icon: IconNode): Path2D {
  const whole = new Path2D();
  for (const [tag, attributes] of icon) {
    const n = (name: string) => Number(attributes[name] ?? 0);
    const part = new Path2D(attributes.points ? `M${attributes.points}` : String(attributes.d ?? ""));
    if (tag === "rect") part.roundRect(n("x"), n("y"), n("width"), n("height"), n("rx"));
    if (tag === "circle" || tag === "ellipse")
      part.ellipse(n("cx"), n("cy"), n("r") || n("rx"), n("r") || n("ry"), 0, 0, 2 * Math.PI);
    if (tag === "line") part.addPath(new Path2D(`M${n("x1")} ${n("y1")}L${n("x2")} ${n("y2")}`));
    whole.addPath(part);
  }
  return whole;
}
