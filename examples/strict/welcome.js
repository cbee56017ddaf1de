export default async function (address, { tasks }) {
  return tasks.send_email(address);
}
