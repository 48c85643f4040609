// Draws models, in one call for each kind of model.
import { Batch, Program } from "./gl.js";
import { MODELS } from "./models.js";

/** @import { Uniforms } from "./gl.js" */
/** @import { ModelName } from "./models.js" */

// place: x, y, size, heading. style: colour, second colour, height, and 1 while it walks.
const VERTEX = `
uniform float growth;
flat out vec3 colour;
void main() {
  mat2 turn = mat2(cos(place.w), sin(place.w), -sin(place.w), cos(place.w));
  float step = surface.w > 0.0 ? style.w * abs(sin(clock * 7.0 + surface.w)) * 0.06 : 0.0;
  vec3 point = vec3(turn * vertex.xy, vertex.z * style.z + step) * place.z * growth;
  gl_Position = project(point + vec3(place.xy, 0.0));

  vec3 normal = vec3(turn * surface.xy, surface.z);
  // Only cloth is ever seen from behind.
  if (dot(normal, vec3(0.0, lens.xy)) < 0.0) normal = -normal;
  float sun = max(0.0, dot(normal, vec3(-0.55, 0.45, 0.7)));
  vec3 light = mix(vec3(0.56, 0.6, 0.72), vec3(1.14, 1.1, 1.0), sun);
  float paint = vertex.w >= 0.0 ? vertex.w : vertex.w > -1.5 ? style.x : style.y;
  colour = haze(unpack(paint) * light, gl_Position.w);
}`;

const FRAGMENT = `
flat in vec3 colour;
void main() { pixel = vec4(colour, 1.0); }`;

export class Figures {
  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.program = new Program(gl, VERTEX, FRAGMENT);
    const entries = Object.entries(MODELS).map(([name, model]) => [
      name,
      new Batch(gl, model.corners),
    ]);
    /** @type {Record<ModelName, Batch>} */
    this.batches = Object.fromEntries(entries);
  }

  clear() {
    for (const batch of Object.values(this.batches)) batch.clear();
  }

  /**
   * @param {Uniforms} view
   * @param {number} [growth] Scales every model.
   */
  draw(view, growth = 1) {
    this.program.use({ ...view, growth });
    for (const batch of Object.values(this.batches)) batch.draw();
  }
}
