import { compact } from "../format";
import type { Point, Way } from "./layout";
import { readableZoom } from "./paint-card";
import { font, type Pen } from "./pen";
import type { Link } from "./scene";

const arrow = 6;

export function paintLink(pen: Pen, link: Link, { runs }: Way, traced: boolean): void {
  const { context, palette, zoom } = pen;
  const troubled = link.lag?.tone === "warn" || link.lag?.tone === "bad" ? link.lag.tone : undefined;
  const colour = palette[link.lit ? "accent" : (troubled ?? (traced ? "text" : "edge"))];
  const detailed = zoom >= readableZoom;
  context.globalAlpha = traced ? 1 : link.opacity;
  context.strokeStyle = context.fillStyle = colour;
  // Hairlines are far quicker to draw, which tells when thousands are in view.
  context.lineWidth = detailed ? (link.lit || troubled ? 1.75 : 1.25) : 0.5 / zoom;
  context.setLineDash(link.dashed && detailed ? [5, 4] : []);
  context.beginPath();
  let last: Point | undefined;
  let heading = 1;
  for (const [i, [enter, leave]] of runs.entries()) {
    if (last) {
      heading = Math.sign(enter.x - last.x);
      const x = i === runs.length - 1 ? enter.x - heading * arrow : enter.x;
      const half = (last.x + x) / 2;
      if (detailed) context.bezierCurveTo(half, last.y, half, enter.y, x, enter.y);
      else context.lineTo(x, enter.y);
      if (leave !== enter) context.lineTo(leave.x, leave.y);
    } else {
      context.moveTo(leave.x, leave.y);
    }
    last = leave;
  }
  context.stroke();
  context.setLineDash([]);
  if (!last || !detailed) return;
  context.beginPath();
  context.moveTo(last.x, last.y);
  context.lineTo(last.x - heading * (arrow + 1), last.y - 3.5);
  context.lineTo(last.x - heading * (arrow + 1), last.y + 3.5);
  context.fill();
}

/** Labels go over all links, so that none is struck through. */
export function paintLinkLabel(pen: Pen, link: Link, { runs }: Way): void {
  const [from, to] = [runs.at(-2)?.[1], runs.at(-1)?.[0]];
  const text = link.lag?.text ?? ((link.count ?? 0) > 1 ? `×${compact(link.count ?? 0)}` : "");
  if (!text || !from || !to || pen.zoom < readableZoom) return;
  const { context, palette } = pen;
  const width = pen.ruler.width(text, font.note) + (link.lag ? 12 : 6);
  const [x, y] = [(from.x + to.x - Math.sign(to.x - from.x) * arrow - width) / 2, (from.y + to.y) / 2];
  pen.box(x, y - 8.5, width, 17, 8.5, palette.canvas);
  context.globalAlpha = link.opacity;
  if (link.lag) pen.box(x, y - 8.5, width, 17, 8.5, palette[`${link.lag.tone}-soft`]);
  pen.text(
    text,
    x + (link.lag ? 6 : 3),
    y + 0.5,
    link.lag ? font.note : font.small,
    palette[link.lag?.tone ?? "muted"],
  );
}
