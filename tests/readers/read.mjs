// Prints as JSON what three.js makes of a file: `node read.mjs FILE [SECONDS...]`.
// Places are in the file's own unit and axes. A glTF also gets the validator's findings.

import { readFileSync } from "node:fs";
import * as THREE from "three";

// There is no browser to decode images.
globalThis.self = globalThis;
THREE.TextureLoader.prototype.load = (_, done) => {
  const texture = new THREE.Texture();
  done?.(texture);
  return texture;
};

async function load(path) {
  const bytes = new Uint8Array(readFileSync(path));
  if (path.endsWith(".bvh")) {
    const { BVHLoader } = await import("three/addons/loaders/BVHLoader.js");
    const { skeleton, clip } = new BVHLoader().parse(new TextDecoder().decode(bytes));
    return { root: new THREE.Group().add(skeleton.bones[0]), clips: [clip] };
  }
  if (path.endsWith(".fbx")) {
    const { FBXLoader } = await import("three/addons/loaders/FBXLoader.js");
    const root = new FBXLoader().parse(bytes.buffer, "");
    return { root, clips: root.animations, unit: root.userData.unitScaleFactor / 100 };
  }
  const { GLTFLoader } = await import("three/addons/loaders/GLTFLoader.js");
  const { default: validator } = await import("gltf-validator");
  const { scene, animations } = await new GLTFLoader().parseAsync(bytes.buffer, "");
  const { issues } = await validator.validateBytes(bytes);
  const faults = issues.messages.filter((message) => message.severity <= 1);
  return { root: scene, clips: animations, unit: 1, faults };
}

function vertices(mesh) {
  return Array.from({ length: mesh.geometry.attributes.position.count }, (_, index) =>
    mesh.localToWorld(mesh.getVertexPosition(index, new THREE.Vector3())).toArray(),
  );
}

const [path, ...seconds] = process.argv.slice(2);
const { root, clips, unit, faults } = await load(path);
const found = [];
// FBXLoader makes a lone top node the root, and gives only the file's own nodes an ID.
root.traverse((node) => (node !== root || node.ID) && node.name !== "ENDSITE" && found.push(node));
root.updateMatrixWorld(true);
const nodes = found.map((node) => ({
  name: node.userData.originalName ?? node.userData.name ?? node.name,
  parent: found.indexOf(node.parent),
  is_bone: Boolean(node.isBone),
  rest: node.matrixWorld.clone().transpose().toArray(),
  places: [],
  vertices: [],
}));

const mixer = new THREE.AnimationMixer(root);
const action = mixer.clipAction(clips[Number(process.env.CLIP ?? 0)]).setLoop(THREE.LoopOnce);
action.clampWhenFinished = true;
for (const time of seconds) {
  action.reset().play();
  mixer.setTime(Number(time));
  root.updateMatrixWorld(true);
  found.forEach((node, index) => {
    nodes[index].places.push(node.getWorldPosition(new THREE.Vector3()).toArray());
    if (node.isMesh && !process.env.JOINTS_ONLY) nodes[index].vertices.push(vertices(node));
  });
}

const summaries = clips.map((clip) => ({
  name: clip.name,
  start_s: Math.min(...clip.tracks.map((track) => track.times[0])),
  end_s: clip.duration,
  extras: clip.userData,
}));
process.stdout.write(JSON.stringify({ unit, faults, clips: summaries, nodes }));
