import type { Palette } from "../theme";
import { type Box, grown, type Layout, overlap } from "./layout";
import { type CardState, paintCard } from "./paint-card";
import { paintLink, paintLinkLabel } from "./paint-link";
import { Pen, type Ruler } from "./pen";
import type { Card, Scene } from "./scene";

/** Browsers refuse larger canvases, some without an error. */
const maxPicture = { side: 16_000, pixels: 16_000_000 };
const pictureMargin = 32;
const labelReach = 40;

/** A scene in its layout. Its painters work in the layout's coordinates, and skip what is out of view. */
export class Drawing {
  readonly cards: Map<string, Card>;

  constructor(
    readonly scene: Scene,
    readonly layout: Layout,
  ) {
    this.cards = new Map(scene.cards.map((card) => [card.id, card]));
  }

  paintCard(pen: Pen, view: Box, id: string, state: CardState): void {
    const [card, box] = [this.cards.get(id), this.layout.boxes.get(id)];
    if (!card || !box || !overlap(view, box)) return;
    pen.context.save();
    pen.context.translate(box.x, box.y);
    paintCard(pen, card, box, state);
    pen.context.restore();
  }

  /** The links of the card that is traced stand out. */
  paintLinks(pen: Pen, view: Box, traced?: string): void {
    const near = grown(view, labelReach);
    const shown = this.scene.links.flatMap((link, i) => {
      const way = this.layout.ways[i];
      return way && overlap(near, way.bounds) ? { link, way, traced: link.from === traced || link.to === traced } : [];
    });
    shown.sort((a, b) => Number(a.traced) - Number(b.traced) || a.link.opacity - b.link.opacity);
    for (const { link, way, traced } of shown) paintLink(pen, link, way, traced);
    for (const { link, way } of shown) {
      pen.context.globalAlpha = 1;
      paintLinkLabel(pen, link, way);
    }
    pen.context.globalAlpha = 1;
  }

  paintAll(pen: Pen, view: Box): void {
    this.paintLinks(pen, view);
    for (const id of this.cards.keys()) this.paintCard(pen, view, id, {});
  }

  /** The whole graph as a PNG, whatever part of it is in view. */
  picture(ruler: Ruler, palette: Palette): Promise<Blob | null> {
    const view = grown(this.layout.bounds, pictureMargin);
    const { width, height } = view;
    const scale = Math.min(
      2,
      maxPicture.side / Math.max(width, height),
      Math.sqrt(maxPicture.pixels / (width * height)),
    );
    const canvas = Object.assign(document.createElement("canvas"), { width: width * scale, height: height * scale });
    const context = canvas.getContext("2d");
    if (!context) return Promise.resolve(null);
    const pen = new Pen(context, ruler, palette);
    pen.zoom = scale;
    pen.box(0, 0, canvas.width, canvas.height, 0, palette.canvas);
    context.setTransform(scale, 0, 0, scale, -view.x * scale, -view.y * scale);
    this.paintAll(pen, view);
    return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
  }
}
