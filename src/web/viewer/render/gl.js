// The little of WebGL 2 that the viewer uses: programs, textures, and shapes drawn many at a time.

/** @typedef {Record<string, number | number[] | WebGLTexture>} Uniforms */
/**
 * @typedef {{ width: number, height: number, data: Uint8Array | Uint8ClampedArray }} Image One or
 *   four bytes to a texel.
 */

const INSTANCE_FLOATS = 8;

const PRELUDE = `#version 300 es
precision highp float;
precision highp int;
uniform vec2 eye;    // the point of the plane in the middle of the screen
uniform vec4 lens;   // sine and cosine of the tilt, distance, focal length
uniform vec2 screen; // in CSS pixels
uniform float clock; // seconds, for animation

vec4 project(vec3 point) {
  vec2 at = point.xy - eye;
  float depth = lens.z - at.y * lens.x - point.z * lens.y;
  vec2 across = vec2(at.x * screen.y / screen.x, point.z * lens.x - at.y * lens.y);
  return vec4(across * lens.w, depth * 1.05 - lens.z * 0.4, depth);
}

vec3 unpack(float colour) {
  ivec3 bytes = ivec3(int(colour)) >> ivec3(16, 8, 0) & 255;
  return vec3(bytes) / 255.0;
}

// Distant ground pales a little.
vec3 haze(vec3 colour, float depth) {
  return mix(colour, vec3(0.78, 0.85, 0.9), clamp((depth / lens.z - 1.05) * 0.42, 0.0, 0.3));
}
`;

const ATTRIBUTES = `
layout(location = 0) in vec4 place;
layout(location = 1) in vec4 style;
layout(location = 2) in vec4 vertex;
layout(location = 3) in vec4 surface;
`;

/** Two triangles from (-1, -1) to (1, 1). */
const QUAD = [
  [-1, -1],
  [1, -1],
  [1, 1],
  [-1, -1],
  [1, 1],
  [-1, 1],
].flatMap(([x, y]) => [x, y, 0, 0, 0, 0, 0, 0]);

export class Program {
  /** @type {Map<string, WebGLUniformLocation | null>} */
  #locations = new Map();

  /**
   * @param {WebGL2RenderingContext} gl
   * @param {string} vertex
   * @param {string} fragment
   */
  constructor(gl, vertex, fragment) {
    this.gl = gl;
    this.handle = gl.createProgram();
    this.#attach(gl.VERTEX_SHADER, ATTRIBUTES + vertex);
    this.#attach(gl.FRAGMENT_SHADER, `out vec4 pixel;\n${fragment}`);
    gl.linkProgram(this.handle);
    if (gl.getProgramParameter(this.handle, gl.LINK_STATUS)) return;
    const logs = gl.getAttachedShaders(this.handle)?.map((shader) => gl.getShaderInfoLog(shader));
    throw new Error(`A shader failed: ${logs?.join("")}${gl.getProgramInfoLog(this.handle)}`);
  }

  /**
   * @param {number} type
   * @param {string} source
   */
  #attach(type, source) {
    const shader = /** @type {WebGLShader} */ (this.gl.createShader(type));
    this.gl.shaderSource(shader, PRELUDE + source);
    this.gl.compileShader(shader);
    this.gl.attachShader(this.handle, shader);
    this.gl.deleteShader(shader); // once its program is
  }

  /** @param {Uniforms} uniforms */
  use(uniforms) {
    const { gl } = this;
    gl.useProgram(this.handle);
    let unit = 0;
    for (const [name, value] of Object.entries(uniforms)) {
      if (!this.#locations.has(name)) {
        this.#locations.set(name, gl.getUniformLocation(this.handle, name));
      }
      const location = this.#locations.get(name) ?? null;
      if (typeof value === "number") gl.uniform1f(location, value);
      else if (Array.isArray(value)) {
        gl[value.length === 2 ? "uniform2fv" : "uniform4fv"](location, value);
      } else {
        gl.activeTexture(gl.TEXTURE0 + unit);
        gl.bindTexture(gl.TEXTURE_2D, value);
        gl.uniform1i(location, unit++);
      }
    }
  }
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {WebGLTexture} texture
 * @param {Image} image
 * @returns {number[]} The formats in which it is stored and given.
 */
function bindImage(gl, texture, { width, height, data }) {
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
  gl.pixelStorei(gl.UNPACK_ROW_LENGTH, width);
  return data.length === width * height ? [gl.R8, gl.RED] : [gl.RGBA8, gl.RGBA];
}

/**
 * Copies a part of an image into the texture that was made from it.
 * @param {WebGL2RenderingContext} gl
 * @param {WebGLTexture} texture
 * @param {Image} image
 * @param {{ x: number, y: number, width: number, height: number }} part
 */
export function updateTexture(gl, texture, image, { x, y, width, height }) {
  const [, given] = bindImage(gl, texture, image);
  const start = (y * image.width + x) * (given === gl.RED ? 1 : 4);
  gl.texSubImage2D(
    gl.TEXTURE_2D,
    0,
    x,
    y,
    width,
    height,
    given,
    gl.UNSIGNED_BYTE,
    image.data,
    start,
  );
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {Image} image
 * @param {{ mipmaps?: boolean, repeat?: boolean }} [options]
 */
export function createTexture(gl, { width, height, data }, { mipmaps, repeat } = {}) {
  const texture = gl.createTexture();
  const target = gl.TEXTURE_2D;
  const [stored, given] = bindImage(gl, texture, { width, height, data });
  gl.texImage2D(target, 0, stored, width, height, 0, given, gl.UNSIGNED_BYTE, data);
  gl.texParameteri(target, gl.TEXTURE_MIN_FILTER, mipmaps ? gl.LINEAR_MIPMAP_LINEAR : gl.LINEAR);
  for (const axis of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) {
    gl.texParameteri(target, axis, repeat ? gl.REPEAT : gl.CLAMP_TO_EDGE);
  }
  if (mipmaps) gl.generateMipmap(target);
  return texture;
}

/**
 * Copies of one shape, drawn in one call. A copy is eight numbers, `place` and `style` in the
 * shaders, kept in an array that is used again every frame.
 */
export class Batch {
  count = 0;
  #numbers = new Float32Array(64 * INSTANCE_FLOATS);
  #changed = false;

  /**
   * @param {WebGL2RenderingContext} gl
   * @param {number[]} shape For each corner of each triangle, its `vertex` and `surface`.
   */
  constructor(gl, shape) {
    /** @type {WebGL2RenderingContext} */
    this.gl = gl;
    this.corners = shape.length / 8;
    this.array = gl.createVertexArray();
    gl.bindVertexArray(this.array);
    this.shape = this.#bind(2, 0);
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(shape), gl.STATIC_DRAW);
    this.buffer = this.#bind(0, 1);
  }

  /**
   * @param {number} first The first of two attributes.
   * @param {number} divisor
   */
  #bind(first, divisor) {
    const { gl } = this;
    const buffer = gl.createBuffer();
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    for (const index of [0, 1]) {
      gl.enableVertexAttribArray(first + index);
      gl.vertexAttribPointer(first + index, 4, gl.FLOAT, false, 32, 16 * index);
      gl.vertexAttribDivisor(first + index, divisor);
    }
    return buffer;
  }

  clear() {
    this.count = 0;
  }

  /**
   * @type {(...numbers: [number, number, number, number, number, number, number, number]) => void}
   */
  add(a, b, c, d, e, f, g, h) {
    const at = this.count++ * INSTANCE_FLOATS;
    if (at === this.#numbers.length) {
      const larger = new Float32Array(2 * at);
      larger.set(this.#numbers);
      this.#numbers = larger;
    }
    const numbers = this.#numbers;
    numbers[at] = a;
    numbers[at + 1] = b;
    numbers[at + 2] = c;
    numbers[at + 3] = d;
    numbers[at + 4] = e;
    numbers[at + 5] = f;
    numbers[at + 6] = g;
    numbers[at + 7] = h;
    this.#changed = true;
  }

  draw() {
    const { gl, count } = this;
    if (!count) return;
    gl.bindVertexArray(this.array);
    if (this.#changed) {
      gl.bindBuffer(gl.ARRAY_BUFFER, this.buffer);
      gl.bufferData(gl.ARRAY_BUFFER, this.#numbers, gl.DYNAMIC_DRAW, 0, count * INSTANCE_FLOATS);
      this.#changed = false;
    }
    gl.drawArraysInstanced(gl.TRIANGLES, 0, this.corners, count);
  }
}

/** Copies of a quad, and the program that draws them. */
export class Layer {
  /**
   * @param {WebGL2RenderingContext} gl
   * @param {string} vertex
   * @param {string} fragment
   * @param {Uniforms} [uniforms] Those that never change.
   */
  constructor(gl, vertex, fragment, uniforms = {}) {
    this.program = new Program(gl, vertex, fragment);
    this.batch = new Batch(gl, QUAD);
    this.uniforms = uniforms;
  }

  /** @param {Uniforms} view */
  draw(view) {
    this.program.use({ ...view, ...this.uniforms });
    this.batch.draw();
  }

  /** Gives back all that it holds on the graphics card. */
  free() {
    const { program, batch } = this;
    const { gl } = program;
    for (const value of Object.values(this.uniforms)) {
      if (value instanceof WebGLTexture) gl.deleteTexture(value);
    }
    gl.deleteVertexArray(batch.array);
    gl.deleteBuffer(batch.shape);
    gl.deleteBuffer(batch.buffer);
    gl.deleteProgram(program.handle);
  }
}
