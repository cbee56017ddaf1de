export default async function ({ order, cents }, { tasks }) {
  return tasks.charge_card({ order, cents });
}
