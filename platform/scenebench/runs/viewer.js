// Draws each scan of a page that figures.py wrote. A 2D canvas, so that it needs no WebGL.
"use strict";

const ARROWS = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

function show(canvas) {
  const { width, height, dataset } = canvas;
  const section = canvas.closest("section");
  const items = [...section.querySelectorAll("li")];
  const cut = section.querySelector("input");
  const points = Float32Array.from(new Int16Array(bytes(dataset.points).buffer), (x) => x / 16000);
  const colors = bytes(dataset.colors);
  const boxes = JSON.parse(dataset.boxes);
  const context = canvas.getContext("2d");
  const image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const depths = new Float32Array(width * height);
  const view = { yaw: 0.5, pitch: 0.9, zoom: 1, x: 0, y: 0, chosen: -1 };
  let waiting = false;

  // From the room to [column, row, distance]. The eye is 4 radii away, beyond every point.
  function camera() {
    const [cy, sy] = [Math.cos(view.yaw), Math.sin(view.yaw)];
    const [cp, sp] = [Math.cos(view.pitch), Math.sin(view.pitch)];
    return (x, y, z) => {
      const ahead = sy * x + cy * y;
      const distance = Math.max(0.1, 4 + cp * ahead - sp * z);
      const size = (1.8 * height * view.zoom) / distance;
      const column = width / 2 + view.x + size * (cy * x - sy * y);
      return [column, height / 2 + view.y - size * (sp * ahead + cp * z), distance];
    };
  }

  function drawPoints(project) {
    const top = cut.valueAsNumber;
    const spacing = Math.min(3, 900 / Math.sqrt(points.length / 3));
    const side = clamp(Math.round(spacing * view.zoom), 2, 12);
    pixels.fill(0);
    depths.fill(Infinity);
    for (let i = 0; i < points.length; i += 3) {
      if (points[i + 2] > top) continue;
      const [column, row, distance] = project(points[i], points[i + 1], points[i + 2]);
      if (column < 0 || row < 0 || column >= width - side || row >= height - side) continue;
      const color = 0xff000000 | (colors[i + 2] << 16) | (colors[i + 1] << 8) | colors[i];
      for (let line = 0; line < side; line++) {
        const start = ((row | 0) + line) * width + (column | 0);
        for (let at = start; at < start + side; at++) {
          if (distance >= depths[at]) continue;
          depths[at] = distance;
          pixels[at] = color;
        }
      }
    }
    context.putImageData(image, 0, 0);
  }

  // A box is its two corners, the index of its item in the list, and whether it is dashed.
  function drawBox(project, box, place) {
    const [index, dashed] = box.slice(6);
    // Bit k of a corner's number says which end of axis k it lies at.
    const corners = [0, 1, 2, 3, 4, 5, 6, 7].map((n) =>
      project(box[n & 1 ? 3 : 0], box[n & 2 ? 4 : 1], box[n & 4 ? 5 : 2]),
    );
    context.globalAlpha = view.chosen < 0 || view.chosen === index ? 1 : 0.15;
    context.lineWidth = view.chosen === index ? 4 : 2;
    context.strokeStyle = context.fillStyle = items[index].style.getPropertyValue("--tint");
    context.setLineDash(dashed ? [7, 6] : []);
    context.beginPath();
    corners.forEach(([column, row], n) => {
      for (const bit of [1, 2, 4].filter((bit) => !(n & bit))) {
        context.moveTo(column, row);
        context.lineTo(corners[n | bit][0], corners[n | bit][1]);
      }
    });
    context.stroke();
    if (boxes[place - 1]?.[6] === index) return; // one label for an item's boxes
    const [column, row] = corners.reduce((a, b) => (a[1] < b[1] ? a : b));
    context.font = "bold 16px system-ui, sans-serif";
    context.fillRect(column, row - 20, context.measureText(index + 1).width + 10, 20);
    context.fillStyle = "#000";
    context.fillText(index + 1, column + 5, row - 4);
  }

  function draw() {
    waiting = false;
    const project = camera();
    drawPoints(project);
    boxes.forEach((box, place) => drawBox(project, box, place));
  }

  function change(values) {
    Object.assign(view, values);
    view.pitch = clamp(view.pitch, -Math.PI / 2, Math.PI / 2);
    view.zoom = clamp(view.zoom, 0.3, 10);
    if (!waiting) requestAnimationFrame(draw);
    waiting = true;
  }

  const turn = (x, y) => change({ yaw: view.yaw + x / 150, pitch: view.pitch + y / 150 });
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = ({ buttons, shiftKey, movementX: x, movementY: y }) => {
    const stretch = width / canvas.clientWidth;
    if (buttons && shiftKey) change({ x: view.x + x * stretch, y: view.y + y * stretch });
    else if (buttons) turn(x, y);
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    change({ zoom: view.zoom * Math.exp(-event.deltaY / 600) });
  };
  canvas.onkeydown = (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    turn(...ARROWS[event.key]);
  };
  cut.oninput = () => change({});
  items.forEach((item, index) => {
    item.onpointerenter = item.onfocus = () => change({ chosen: index });
    item.onpointerleave = item.onblur = () => change({ chosen: -1 });
  });
  draw();
}

document.querySelectorAll("canvas").forEach(show);
