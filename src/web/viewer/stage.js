// Everything that is drawn with WebGL, in the order that it is drawn. Each layer is a fixed number
// of calls, however much is in it.
import { Marches } from "./marches.js";
import { markMesh } from "./markings.js";
import { Decals } from "./render/decals.js";
import { Figures } from "./render/figures.js";
import { Ground } from "./render/ground.js";
import { Icons } from "./render/icons.js";
import { Lines } from "./render/lines.js";
import { Scenery } from "./render/scenery.js";

/** @import { Camera } from "./camera.js" */
/** @import { Landscape, Patch } from "./landscape.js" */

export const pixelRatio = () => Math.min(2, devicePixelRatio);

/**
 * @param {HTMLCanvasElement} canvas
 * @param {{ width: number, height: number }} size In CSS pixels.
 */
export function fit(canvas, size) {
  const width = Math.round(size.width * pixelRatio());
  const height = Math.round(size.height * pixelRatio());
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

export class Stage {
  #plants;
  #ofMap;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Landscape} landscape
   */
  constructor(canvas, landscape) {
    const gl = canvas.getContext("webgl2", { alpha: false });
    if (!gl) throw new Error("The viewer needs WebGL 2, which this browser does not offer.");
    this.canvas = canvas;
    this.gl = gl;
    this.#plants = new Figures(gl);
    /** A navmesh's gates and links. */
    this.markings = new Lines(gl);
    this.#ofMap = this.#build(landscape);
    this.marches = new Marches(gl);
    /** Routes that have not been ordered yet. */
    this.previews = new Lines(gl);
    /** The designer's and operator's overlays. */
    this.guides = new Lines(gl);
    this.figures = new Figures(gl);
    this.icons = new Icons(gl);
  }

  get territory() {
    return this.#ofMap.territory;
  }

  get decals() {
    return this.#ofMap.decals;
  }

  /**
   * The layers that depend on the map.
   * @param {Landscape} landscape
   */
  #build(landscape) {
    const { gl } = this;
    markMesh(this.markings, landscape.map);
    return {
      ground: new Ground(gl, landscape),
      scenery: new Scenery(this.#plants, landscape),
      territory: new Decals(gl, landscape.map.layout),
      decals: new Decals(gl, landscape.map.layout),
    };
  }

  /**
   * Frees what was made for the landscape before.
   * @param {Landscape} landscape
   */
  show(landscape) {
    for (const layer of [this.#ofMap.ground.layer, this.territory, this.decals]) layer.free();
    this.#ofMap = this.#build(landscape);
  }

  /** @param {Patch[]} patches Those that the landscape on show has painted again, if any. */
  update(patches) {
    const { ground, scenery } = this.#ofMap;
    const { landscape } = ground;
    ground.recolour();
    for (const patch of patches) {
      ground.update(patch);
      scenery.update(landscape.boxOf(patch));
    }
    markMesh(this.markings, landscape.map);
  }

  clear() {
    for (const { batch } of [this.territory, this.decals, this.previews, this.guides, this.icons]) {
      batch.clear();
    }
    this.figures.clear();
  }

  /**
   * @param {Camera} camera
   * @param {number} time Game time.
   * @param {number} seconds For animation.
   */
  draw(camera, time, seconds) {
    const { gl, canvas } = this;
    const { ground, scenery } = this.#ofMap;
    const { left, top, right, bottom } = camera.bounds;
    const view = {
      eye: [camera.x, camera.y],
      lens: camera.lens,
      bounds: [left, top, right, bottom],
      screen: [camera.width, camera.height],
      clock: seconds % 3600,
    };
    fit(canvas, camera);
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    this.#mode("flat");
    ground.draw(view, camera, scenery.showsBridges(camera));
    this.#mode("blended");
    this.territory.draw(view);
    this.#mode("solid");
    scenery.draw(view, camera);

    // Scenery never hides what the player must see.
    gl.clear(gl.DEPTH_BUFFER_BIT);
    this.#mode("blended");
    this.markings.draw({ ...view, stroke: [2.5, 0.9] });
    this.decals.draw(view);
    this.marches.draw(view, time);
    this.previews.draw({ ...view, stroke: [5, 1], dash: 18 / camera.scale });
    this.#mode("solid");
    this.figures.draw(view);
    this.#mode("blended");
    this.guides.draw({ ...view, stroke: [2, 0.9] });
    this.icons.draw(view);
  }

  /** @param {"flat" | "blended" | "solid"} mode */
  #mode(mode) {
    const { gl } = this;
    gl[mode === "solid" ? "enable" : "disable"](gl.DEPTH_TEST);
    gl[mode === "blended" ? "enable" : "disable"](gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
  }
}
