// Outages of what the work depends on. Each begins, and gives the function that ends it.
import { rmSync, statSync, writeFileSync } from "node:fs";

function takeDown(service) {
  service.isDown = true;
  return () => {
    service.isDown = false;
  };
}

/** It fills up again and again, since attempts that end make room. */
function fillDisk({ smallDisk }) {
  if (statSync(smallDisk).dev === statSync(`${smallDisk}/..`).dev) {
    throw new Error(`${smallDisk} is not a disk of the run's own. Start it with npm run chaos`);
  }
  const filler = `${smallDisk}/filler`;
  const fill = () => {
    try {
      for (;;) writeFileSync(filler, Buffer.alloc(2 ** 20), { flag: "a" });
    } catch (error) {
      if (error.code !== "ENOSPC") throw error;
    }
  };
  fill();
  const timer = setInterval(fill, 100);
  return () => {
    clearInterval(timer);
    rmSync(filler);
  };
}

const saysDiskIsFull = async ({ api }) =>
  (await api("GET", "/v1/runners")).runners.some(({ reason }) => reason?.includes("its disk is full"));

/** `count` is a number that rises once the outage has been felt. */
export const OUTAGES = [
  { name: "throttle the model", begin: ({ model }) => takeDown(model), count: ({ model }) => model.refusals },
  { name: "fill a runner's disk", begin: fillDisk, count: async (world) => Number(await saysDiskIsFull(world)) },
  {
    name: "take the git host down",
    begin: ({ gitHost }) => takeDown(gitHost),
    count: ({ gitHost }) => gitHost.refusals,
  },
];
