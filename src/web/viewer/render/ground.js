// The ground is one quad. Close up, each pixel blends the tiles around it; from afar it samples a
// picture of the whole map. Either way its cost does not depend on the map's size.
import { smoothstep } from "../camera.js";
import { noise } from "../landscape.js";
import { createTexture, Layer, updateTexture } from "./gl.js";

/** @import { Camera } from "../camera.js" */
/** @import { Landscape, Patch } from "../landscape.js" */
/** @import { Uniforms } from "./gl.js" */

const NOISE_SIDE = 128;
/**
 * What the shader finds in the palette's alpha. Any other cover is dry land, at 255.
 * @type {Record<string, number>}
 */
const SURFACES = { water: 0, shallows: 10, bridge: 20, void: 85 };

// place: the far corners' x, then the near ones'. style: the far and near y.
const VERTEX = `
out vec2 point;
out float depth;
void main() {
  vec2 ends = vertex.y < 0.0 ? place.xy : place.zw;
  point = vec2(vertex.x < 0.0 ? ends.x : ends.y, vertex.y < 0.0 ? style.x : style.y);
  gl_Position = project(vec3(point, 0.0));
  depth = gl_Position.w;
}`;

/** @param {Landscape} landscape */
const fragment = ({ layout, map }) => `
const bool HEX = ${layout.hex}, STAGGERED = ${layout.staggered}, COLUMNS = ${layout.columns};
const bool GRID = ${map.layout.tiled};
const int EVEN = ${Number(layout.even)};
const mat2 BASIS = mat2(${layout.basis.map((value) => value.toFixed(8))});
const vec3 VOID = vec3(0.063, 0.098, 0.137);
uniform sampler2D tiles, palette, picture, fields, noise;
uniform vec4 bounds, frame; // frame: the origin, a tile's size, and tiles to a texel
uniform float closeness;
uniform float wettest; // the highest surface that is drawn as water
in vec2 point;
in float depth;

vec4 terrain(vec2 axial) {
  ivec2 tile = ivec2(axial);
  if (STAGGERED) {
    ivec2 at = !HEX ? ivec2(-tile.y, tile.x + tile.y) : COLUMNS ? tile.yx : tile;
    at.x += (at.y + EVEN) >> 1;
    tile = COLUMNS ? at.yx : at;
  }
  bool inside = all(greaterThanEqual(tile, ivec2(0))) && all(lessThan(tile, textureSize(tiles, 0)));
  if (!inside) return vec4(VOID, ${SURFACES.void}.0 / 255.0);
  return texelFetch(palette, ivec2(texelFetch(tiles, tile, 0).r * 255.0 + 0.5, 0), 0);
}

vec4 weigh(vec2 part) {
  if (!HEX) return vec4(1.0 - part.x, part.x, 1.0 - part.x, part.x) * vec4(1.0 - part.yy, part.yy);
  float over = part.x + part.y - 1.0;
  return over < 0.0 ? vec4(-over, part, 0.0) : vec4(0.0, 1.0 - part.yx, over);
}

// 0 on the edge of a tile.
float inset(vec2 part) {
  if (!HEX) return min(abs(part.x - 0.5), abs(part.y - 0.5));
  vec4 weights = weigh(part);
  float outer = weights.x + weights.w, most = max(outer, max(weights.y, weights.z));
  return (2.0 * most + min(outer, min(weights.y, weights.z)) - 1.0) * 0.5;
}

vec3 meadow(vec3 colour, float patches) {
  return colour * mix(vec3(0.86, 0.94, 0.92), vec3(1.16, 1.06, 0.98), patches);
}

vec3 closeUp(vec2 at, float patches, float deep, float size) {
  vec4 grain = texture(noise, at * 0.017);
  vec2 axial = inverse(BASIS) * at, warped = axial + (grain.xy - 0.5) * 0.3, base = floor(warped);
  mat4 around = mat4(terrain(base), terrain(base + vec2(1, 0)), terrain(base + vec2(0, 1)),
                     terrain(base + 1.0));
  vec4 weights = weigh(warped - base), kinds = transpose(around)[3] * 255.0;
  vec4 wet = step(kinds, vec4(wettest + 0.5));
  vec4 dry = weights * weights * weights * (1.0 - wet) + 1e-6;
  vec4 ground = around * dry / dot(dry, vec4(1.0));
  vec3 colour = mix(ground.rgb, meadow(ground.rgb, patches), smoothstep(0.4, 0.7, ground.a));
  colour *= 0.95 + 0.06 * grain.z + 0.05 * texture(noise, at * 0.09).w;

  float water = dot(weights, wet), soft = size * 0.7 + 0.01;
  if (water > 0.0) {
    float ripple = texture(noise, at * vec2(0.012, 0.035) + clock * 0.0022).z;
    vec3 sea = mix(vec3(0.33, 0.7, 0.78), vec3(0.16, 0.42, 0.6), smoothstep(0.0, 0.2, deep));
    vec4 shoal = weights * step(abs(kinds - ${SURFACES.shallows}.0), vec4(0.5));
    float shallow = dot(shoal, vec4(1.0));
    if (shallow > 0.0) sea = mix(sea, (around * shoal).rgb / shallow, shallow / water);
    sea += smoothstep(0.72, 0.95, ripple * 0.6 + grain.w * 0.45) * 0.13;
    float foam = 1.0 - smoothstep(0.5, 0.66 + 0.06 * sin(clock * 1.3 + grain.z * 7.0), water);
    colour = mix(colour, vec3(0.87, 0.8, 0.58), smoothstep(0.12, 0.34, water));
    sea = mix(sea, vec3(0.95), foam * 0.7);
    colour = mix(colour, sea, smoothstep(0.48 - soft, 0.48 + soft, water));
  }
  if (!GRID) return colour;
  float line = 1.0 - smoothstep(0.0, size + 0.012, inset(fract(axial)));
  return colour * (1.0 - line * 0.11 * (1.0 - smoothstep(0.025, 0.07, size)));
}

void main() {
  vec2 at = (point - frame.xy) / frame.z, uv = (point - bounds.xy) / (bounds.zw - bounds.xy);
  float size = depth * 2.0 / (lens.w * screen.y * frame.z); // of a pixel, in tiles
  float patches = 0.6 * texture(noise, at * 0.0004).x + 0.4 * texture(noise, at * 0.0019).y;
  vec4 field = texture(fields, uv);
  bool inside = uv == clamp(uv, 0.0, 1.0);

  vec3 colour = VOID;
  if (closeness < 1.0) {
    vec3 far = meadow(texture(picture, uv).rgb, patches);
    if (inside) colour = far;
  }
  if (closeness > 0.0) {
    float relief = inside ? mix(1.0, field.a * 2.0, smoothstep(0.04, 0.1, size)) : 1.0;
    colour = mix(colour, closeUp(at, patches, field.r, size) * relief, closeness);
  }
  if (inside) {
    vec2 border = field.gb * 32.0 * frame.w / max(size, 0.12);
    vec2 lines = 1.0 - smoothstep(vec2(0.3, 0.0), vec2(1.5, 0.9), border);
    float strength = mix(0.2, 0.95, smoothstep(0.04, 0.4, size));
    colour *= 1.0 - 0.55 * smoothstep(0.15, 0.6, size) * (1.0 - smoothstep(1.0, 4.5, border.x));
    colour = mix(colour, vec3(1.0, 0.93, 0.72), max(lines.x, lines.y * 0.4) * strength);
  }
  pixel = vec4(mix(colour, haze(colour, depth), smoothstep(0.12, 0.2, colour.g)), 1.0);
}`;

/** @param {Landscape} landscape */
function palette({ grounds }) {
  const data = new Uint8Array(4 * 256);
  grounds.forEach(({ colour, cover }, index) => {
    data.set([colour >> 16, colour >> 8, colour, SURFACES[cover] ?? 255], 4 * index);
  });
  return { width: 256, height: 1, data };
}

function noiseImage() {
  const data = new Uint8Array(4 * NOISE_SIDE ** 2).map((_, i) => 256 * noise(i, 1));
  return { width: NOISE_SIDE, height: NOISE_SIDE, data };
}

export class Ground {
  #mipmapsStale = false;

  /**
   * @param {WebGL2RenderingContext} gl
   * @param {Landscape} landscape
   */
  constructor(gl, landscape) {
    const { width, height, tiles, origin } = landscape;
    this.gl = gl;
    this.landscape = landscape;
    this.textures = {
      tiles: createTexture(gl, { width, height, data: tiles }),
      palette: createTexture(gl, palette(landscape)),
      picture: createTexture(gl, landscape.picture, { mipmaps: true }),
      fields: createTexture(gl, landscape.fields),
      noise: createTexture(gl, noiseImage(), { repeat: true }),
    };
    this.layer = new Layer(gl, VERTEX, fragment(landscape), {
      ...this.textures,
      frame: [origin.x, origin.y, landscape.cell, landscape.stride],
    });
  }

  recolour() {
    const image = palette(this.landscape);
    updateTexture(this.gl, this.textures.palette, image, { x: 0, y: 0, ...image });
  }

  /** @param {Patch} patch One that the landscape has painted again. */
  update(patch) {
    const { gl, textures } = this;
    const { width, height, tiles, stride, picture, fields } = this.landscape;
    const [x, y] = [patch.x * stride, patch.y * stride];
    const part = {
      x,
      y,
      width: Math.min(width - x, patch.width * stride),
      height: Math.min(height - y, patch.height * stride),
    };
    updateTexture(gl, textures.tiles, { width, height, data: tiles }, part);
    updateTexture(gl, textures.picture, picture, patch);
    updateTexture(gl, textures.fields, fields, patch);
    this.#mipmapsStale = true;
  }

  /**
   * @param {Uniforms} view
   * @param {Camera} camera
   * @param {boolean} bridged Whether bridges are drawn over it, so that it can show the water.
   */
  draw(view, camera, bridged) {
    const { gl } = this;
    const closeness = smoothstep(2.5, 5, camera.scale * this.landscape.cell);
    // They cover the whole map, so they wait until they are looked at.
    if (this.#mipmapsStale && closeness < 1) {
      this.#mipmapsStale = false;
      gl.bindTexture(gl.TEXTURE_2D, this.textures.picture);
      gl.generateMipmap(gl.TEXTURE_2D);
    }
    const [a, b, c, d] = camera.corners();
    const pad = camera.span / 100;
    const { batch } = this.layer;
    batch.clear();
    batch.add(a.x - pad, b.x + pad, d.x - pad, c.x + pad, a.y - pad, c.y + pad, 0, 0);
    this.layer.draw({ ...view, closeness, wettest: bridged ? SURFACES.bridge : SURFACES.shallows });
  }
}
