// Warnings about shapes that are valid, but would count badly. Lengths are in person-heights.
//
// `ground` is what is known of the camera, or null: {cells, walks}. `cells` is a grid over the picture, and
// says of someone who stands in each [their height, x and y from feet to middle, whether anyone did].

import { between, clamp, direction, distance, distanceToSegment, dot, encloses, minus, plus, rightOf, segments } from "./points.js";
import { edges, isLine } from "./shapes.js";

const SAMPLES = 60; // along an outline
const ROOM = 0.5; // on each side of a line, for a track to begin and get well clear of it
const WELL_PAST = 0.3; // as in the crossing rule
const NEAR = 0.5; // whoever passes within this of a line is meant by it
const SHALLOW = Math.cos((25 * Math.PI) / 180); // at this angle, getting well past takes over two steps
const ENOUGH_WALKS = 3;

export const OFF_THE_PICTURE = "Off the picture, where nobody is seen.";

export function adviceOn(shape, size, ground) {
  const inPicture = point => point.every((part, axis) => part >= 0 && part <= size[axis]);
  const spots = spotsAlong(shape);
  const inView = spots.some(({ at }) => inPicture(at))
    || (!isLine(shape) && encloses(shape.points, between([0, 0], size)));
  if (!ground) return inView ? "" : OFF_THE_PICTURE;

  const personAt = ([x, y]) => {
    const pick = (cells, share) => cells[clamp(Math.floor(share * cells.length), 0, cells.length - 1)];
    const [height, toX, toY, walked] = pick(pick(ground.cells, y / size[1]), x / size[0]);
    return { height, middle: [x + toX, y + toY], walked };
  };
  if (!isLine(shape)) {
    // In a close view, everyone's feet are below the picture.
    return inView || ground.walks.flat().some(feet => encloses(shape.points, feet)) ? "" : OFF_THE_PICTURE;
  }

  const passes = ground.walks.map(walk => passOf(walk, spots, personAt)).filter(Boolean);
  const proven = passes.filter(pass => pass.crosses).length >= ENOUGH_WALKS;
  if (!inView && !proven) return OFF_THE_PICTURE;
  const seen = feet => inPicture(feet) && inPicture(personAt(feet).middle);
  const roomy = ({ at, along }) =>
    [-ROOM, ROOM].every(side => seen(plus(at, rightOf(along), side * personAt(at).height)));
  // It does no harm for a line to run on to where nobody walks.
  const trodden = spots.filter(({ at }) => inPicture(at) && personAt(at).walked);
  const judged = trodden.length ? trodden : spots;
  if (!proven && judged.filter(roomy).length < judged.length / 2) {
    return "Too near the picture's edge to see people well on both sides. Move it a step or two inwards.";
  }
  if (passes.length >= ENOUGH_WALKS && passes.filter(pass => pass.shallow).length > passes.length / 2) {
    return "Most people walk along this line, and may never cross it. Turn it across their way.";
  }
  return trodden.length || passes.length ? "" : "Nobody was seen walking here while the camera was learned.";
}

/** Evenly spaced places on the outline, and its direction at each. */
function spotsAlong(shape) {
  const sides = edges(shape);
  const spacing = sides.reduce((sum, side) => sum + distance(...side), 0) / SAMPLES || 1;
  let next = spacing / 2; // how far along the current side
  return sides.flatMap(([a, b]) => {
    const [along, spots] = [direction(a, b), []];
    for (; next < distance(a, b); next += spacing) spots.push({ at: plus(a, along, next), along });
    next -= distance(a, b);
    return spots;
  });
}

/** How a walk goes by a line where it comes nearest, or null if it keeps away. */
function passOf(walk, spots, personAt) {
  let nearest = { gap: Infinity };
  for (const step of segments(walk)) {
    for (const spot of spots) {
      const gap = distanceToSegment(spot.at, step);
      if (gap < nearest.gap) nearest = { gap, step, ...spot };
    }
  }
  const { gap, step, at, along } = nearest;
  const height = at && personAt(at).height;
  if (!at || gap > NEAR * height) return null;
  const offsets = walk.map(feet => dot(minus(feet, at), rightOf(along)) / height);
  return {
    shallow: Math.abs(dot(direction(...step), along)) > SHALLOW,
    crosses: Math.min(...offsets) < -WELL_PAST && Math.max(...offsets) > WELL_PAST,
  };
}
