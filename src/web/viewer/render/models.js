// Every figure and tree, built from boxes and cones. A model stands on z = 0, faces +x, and is
// about one unit wide.

/** @typedef {[number, number, number]} Vector */

/** Stands for the owner's colour. */
const TINT = -1;
const STONE = 0xe2dac6;
const DARK_STONE = 0xaaa290;
const WOOD = 0x84592f;
const STEEL = 0xd5dde4;
const SKIN = 0xeec39a;
const DOOR = 0x3d2f24;
const CLOTH = 0xf5eedb;

class Model {
  /** @type {number[]} For each corner: x, y, z, colour, then the normal and the stride. */
  corners = [];
  /** The phase of the step at which what is added next bobs; 0 keeps it still. */
  stride = 0;

  /**
   * @param {number} colour
   * @param {Vector[]} points Of a flat, convex face.
   */
  face(colour, ...points) {
    const [a, b, c] = points;
    const u = b.map((value, i) => value - a[i]);
    const v = c.map((value, i) => value - a[i]);
    const normal = [
      u[1] * v[2] - u[2] * v[1],
      u[2] * v[0] - u[0] * v[2],
      u[0] * v[1] - u[1] * v[0],
    ];
    const unit = normal.map((value) => value / Math.hypot(...normal));
    for (let i = 2; i < points.length; i++) {
      for (const point of [a, points[i - 1], points[i]]) {
        this.corners.push(...point, colour, ...unit, this.stride);
      }
    }
    return this;
  }

  /**
   * Joins two rings of points, and caps the upper one unless it is a single point.
   * @param {number} colour
   * @param {Vector[]} lower
   * @param {Vector[]} upper
   */
  loft(colour, lower, upper) {
    lower.forEach((point, i) => {
      const next = (i + 1) % lower.length;
      this.face(colour, point, lower[next], ...(upper[1] ? [upper[next], upper[i]] : upper));
    });
    return upper[1] ? this.face(colour, ...upper) : this;
  }

  /**
   * @param {number} colour
   * @param {Vector} base The middle of its underside.
   * @param {Vector} size
   */
  box(colour, base, size) {
    return this.loft(colour, rectangle(base, size, 0), rectangle(base, size, size[2]));
  }

  /**
   * A roof whose ridge runs along x.
   * @param {number} colour
   * @param {Vector} base
   * @param {Vector} size
   */
  gable(colour, base, size) {
    const ridge = rectangle(base, [size[0] * 0.9, 0.004, 0], size[2]);
    return this.loft(colour, rectangle(base, size, 0), ridge);
  }

  /**
   * @param {number} colour
   * @param {Vector} base
   * @param {number} radius
   * @param {number} height
   * @param {{ top?: number, sides?: number }} [options] `top` is the radius there.
   */
  cone(colour, [x, y, z], radius, height, { top = 0, sides = 6 } = {}) {
    const upper = ring([x, y, z + height], top, top ? sides : 1);
    return this.loft(colour, ring([x, y, z], radius, sides), upper);
  }

  /**
   * @param {Vector} base
   * @param {number} height
   * @param {number} size Of the cloth.
   */
  flag([x, y, z], height, size) {
    const top = z + height;
    this.box(WOOD, [x, y, z], [0.02, 0.02, height]);
    const tip = /** @type {Vector} */ ([x - size, y + size * 0.5, top - size * 0.35]);
    return this.face(TINT, [x, y, top], [x, y, top - size * 0.7], tip);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} radius
   * @param {number} height
   */
  tower(x, y, radius, height) {
    this.cone(STONE, [x, y, 0], radius, height, { top: radius * 0.9 });
    return this.cone(TINT, [x, y, height], radius * 1.3, radius * 2.1);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} roof A colour.
   */
  house(x, y, width, roof) {
    this.box(CLOTH, [x, y, 0], [width, width * 0.7, width * 0.55]);
    return this.gable(roof, [x, y, width * 0.55], [width * 1.15, width * 0.9, width * 0.4]);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  soldier(x, y) {
    this.stride += 1.9;
    this.cone(TINT, [x, y, 0], 0.105, 0.27, { top: 0.07, sides: 5 });
    this.box(SKIN, [x, y, 0.27], [0.09, 0.09, 0.07]);
    this.cone(STEEL, [x, y, 0.33], 0.075, 0.09, { sides: 5 });
    return this.cone(STEEL, [x + 0.07, y + 0.09, 0.05], 0.02, 0.62, { sides: 3 });
  }
}

/**
 * @param {Vector} base
 * @param {Vector} size
 * @param {number} lift
 * @returns {Vector[]}
 */
const rectangle = ([x, y, z], [width, depth], lift) =>
  [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
  ].map(([i, j]) => [x + (i * width) / 2, y + (j * depth) / 2, z + lift]);

/**
 * @param {Vector} middle
 * @param {number} radius
 * @param {number} sides
 * @param {number} [roughness]
 * @returns {Vector[]}
 */
const ring = ([x, y, z], radius, sides, roughness = 0) =>
  Array.from({ length: sides }, (_, i) => {
    const angle = (i / sides) * 2 * Math.PI;
    const wobble = 1 + roughness * Math.sin(i * 2.4 + z * 9);
    const reach = radius * wobble;
    return [x + Math.cos(angle) * reach, y + Math.sin(angle) * reach, z / wobble];
  });

function city() {
  const model = new Model().box(0xb9a67c, [0, 0, 0], [0.8, 0.8, 0.015]);
  for (const side of [-0.4, 0.4]) {
    model.box(STONE, [0, side, 0], [0.8, 0.07, 0.17]).box(STONE, [side, 0, 0], [0.07, 0.8, 0.17]);
    model.tower(side, -0.4, 0.09, 0.28).tower(side, 0.4, 0.09, 0.28);
    for (const along of [-0.26, -0.17, 0.17, 0.26]) {
      model.box(STONE, [along, side * 1.05, 0.17], [0.05, 0.03, 0.04]);
      model.box(STONE, [side * 1.05, along, 0.17], [0.03, 0.05, 0.04]);
    }
    model.box(TINT, [side * 0.24, 0.468, 0.09], [0.04, 0.004, 0.13]);
  }
  model
    .box(DARK_STONE, [0, 0.41, 0], [0.26, 0.11, 0.24])
    .box(DOOR, [0, 0.42, 0], [0.12, 0.11, 0.16]);
  model
    .box(STONE, [0, -0.1, 0], [0.36, 0.3, 0.38])
    .gable(TINT, [0, -0.1, 0.38], [0.42, 0.38, 0.16]);
  model.gable(TINT, [0, 0.41, 0.24], [0.31, 0.17, 0.07]);
  for (const x of [-0.1, 0, 0.1]) model.box(DOOR, [x, -0.1, 0.25], [0.04, 0.305, 0.08]);
  model.box(DOOR, [0, -0.1, 0.25], [0.365, 0.04, 0.08]);
  model.house(-0.2, 0.2, 0.19, 0xb5623c).house(0.21, 0.19, 0.17, 0xc98148);
  return model.tower(0.13, -0.16, 0.085, 0.62).flag([0.13, -0.16, 0.76], 0.22, 0.2);
}

function army() {
  const model = new Model();
  for (const [x, y] of [
    [0.34, 0],
    [0.06, -0.2],
    [0.06, 0.2],
    [-0.26, -0.3],
    [-0.26, 0.3],
  ]) {
    model.soldier(x, y);
  }
  return model.soldier(-0.2, 0).flag([-0.2, -0.08, 0.1], 0.9, 0.42);
}

function ship() {
  const model = new Model();
  model.stride = 1;
  /** @type {(z: number, size: number) => Vector[]} */
  const deck = (z, size) =>
    [
      [0.6, 0],
      [0.22, 0.19],
      [-0.45, 0.15],
      [-0.45, -0.15],
      [0.22, -0.19],
    ].map(([x, y]) => [x * size, y * size, z]);
  model
    .loft(WOOD, deck(0, 0.75), deck(0.15, 1))
    .box(0xb98a55, [-0.32, 0, 0.15], [0.22, 0.24, 0.08]);
  model.face(CLOTH, [0.55, 0, 0.2], [0.14, 0.06, 0.22], [0.08, 0, 0.72]);
  model.face(TINT, [0.1, -0.29, 0.24], [0.1, 0.29, 0.24], [0.06, 0.22, 0.68], [0.06, -0.22, 0.68]);
  return model.flag([0.02, 0, 0.15], 0.72, 0.2);
}

function mine() {
  const model = new Model().loft(
    0xb3a894,
    ring([0, -0.08, 0], 0.44, 7, 0.15),
    ring([0, -0.1, 0.36], 0.17, 7, 0.2),
  );
  model.box(WOOD, [0, 0.22, 0], [0.28, 0.2, 0.25]).box(DOOR, [0, 0.23, 0], [0.18, 0.2, 0.2]);
  for (const [x, y, size] of [
    [0.32, 0.28, 0.13],
    [-0.33, 0.25, 0.11],
    [0.2, 0.42, 0.08],
  ]) {
    model.cone(0xffcb3d, [x, y, 0], size, size * 1.5, { sides: 4 });
  }
  return model;
}

function farm() {
  const model = new Model().box(0x8d6b3c, [0, 0, 0], [0.86, 0.8, 0.015]);
  for (const y of [0, 0.15, 0.3]) model.gable(0xf0cb52, [0, y, 0], [0.8, 0.13, 0.09]);
  return model.house(-0.18, -0.25, 0.3, 0xb5623c).cone(0xe6b840, [0.24, -0.24, 0], 0.12, 0.24);
}

function sawmill() {
  const model = new Model().house(-0.12, -0.14, 0.42, WOOD);
  for (const [y, z] of [
    [0.2, 0],
    [0.31, 0],
    [0.255, 0.09],
  ]) {
    model.box(0xc7955a, [0.05, y, z], [0.5, 0.095, 0.09]);
  }
  return model.cone(0x2f7040, [0.32, -0.2, 0], 0.17, 0.6);
}

function gate() {
  const model = new Model().tower(-0.36, 0, 0.17, 0.55).tower(0.36, 0, 0.17, 0.55);
  model.box(STONE, [0, 0, 0], [0.6, 0.2, 0.42]).box(DOOR, [0, 0, 0], [0.26, 0.22, 0.3]);
  return model.gable(TINT, [0, 0, 0.42], [0.5, 0.3, 0.14]);
}

function camp() {
  const model = new Model().cone(0xff8a2a, [0.02, 0.26, 0], 0.07, 0.17, { sides: 4 });
  model.cone(0x9c4a35, [0, -0.15, 0], 0.28, 0.48).cone(0xc2a377, [-0.3, 0.16, 0], 0.18, 0.3);
  return model.cone(0xc2a377, [0.33, 0.1, 0], 0.18, 0.32).flag([0, -0.15, 0.4], 0.34, 0.22);
}

/** From the middle of a tile to its edge. */
function span() {
  const model = new Model().box(DOOR, [0.25, 0, 0.02], [0.5, 0.46, 0.05]);
  for (const x of [0.0625, 0.1875, 0.3125, 0.4375]) {
    model.box(TINT, [x, 0, 0.05], [0.11, 0.56, 0.04]);
  }
  for (const y of [-0.27, 0.27]) {
    model.box(WOOD, [0.3, y, 0.22], [0.4, 0.04, 0.04]);
    model.box(WOOD, [0.12, y, 0], [0.06, 0.06, 0.3]).box(WOOD, [0.47, y, 0], [0.06, 0.06, 0.3]);
  }
  return model;
}

function mountain() {
  const shoulder = ring([0.04, 0, 0.55], 0.24, 6, 0.22);
  return new Model()
    .loft(TINT, ring([0, 0, 0], 0.72, 6, 0.16), shoulder)
    .loft(-2, shoulder, [[0.02, 0.03, 0.92]]);
}

/** The colour -2 is the second colour of a copy, such as a peak's snow. */
export const MODELS = {
  city: city(),
  keep: new Model()
    .box(STONE, [0, 0, 0], [0.8, 0.6, 0.3])
    .gable(TINT, [0, 0, 0.3], [0.6, 0.5, 0.35])
    .tower(-0.36, 0.25, 0.13, 0.45)
    .tower(0.36, 0.25, 0.13, 0.45),
  army: army(),
  soldier: new Model()
    .cone(TINT, [0, 0, 0], 0.3, 0.6, { top: 0.14, sides: 4 })
    .cone(STEEL, [0, 0, 0.6], 0.19, 0.28, { sides: 4 }),
  ship: ship(),
  boat: new Model()
    .box(WOOD, [0, 0, 0], [0.9, 0.3, 0.12])
    .cone(TINT, [0, 0, 0.12], 0.3, 0.65, { sides: 3 }),
  mine: mine(),
  farm: farm(),
  sawmill: sawmill(),
  gate: gate(),
  camp: camp(),
  banner: new Model()
    .cone(DARK_STONE, [0, 0, 0], 0.2, 0.16, { top: 0.12 })
    .flag([0, 0, 0.16], 0.85, 0.45),
  pine: new Model()
    .cone(TINT, [0, 0, 0.05], 0.3, 0.55, { sides: 5 })
    .cone(TINT, [0, 0, 0.38], 0.22, 0.55, { sides: 5 }),
  oak: new Model()
    .cone(TINT, [0, 0, 0.06], 0.2, 0.24, { top: 0.34, sides: 5 })
    .cone(TINT, [0, 0, 0.3], 0.34, 0.3, { top: 0.15, sides: 5 }),
  mound: new Model().loft(
    TINT,
    ring([0, 0, 0], 0.6, 6, 0.12),
    ring([0.03, 0, 0.14], 0.26, 6, 0.15),
  ),
  mountain: mountain(),
  span: span(),
  pier: new Model().cone(TINT, [0, 0, 0], 0.29, 0.085, { top: 0.29, sides: 8 }),
  rampart: new Model().box(TINT, [0, 0, 0], [1, 1, 0.45]),
};

/** @typedef {keyof typeof MODELS} ModelName */
