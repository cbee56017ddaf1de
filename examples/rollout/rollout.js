export default async function ({ release, regions }, { workflows, map }) {
  const targets = regions.map((region) => ({ release, region }));
  return map(workflows.roll_out_region, targets, { key: (target) => target.region, concurrency: 2 });
}
