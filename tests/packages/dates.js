import { addBusinessDays, differenceInCalendarDays, format, formatDistance, parseISO } from "date-fns";
import dayjs from "dayjs";
import timezone from "dayjs/plugin/timezone.js";
import utc from "dayjs/plugin/utc.js";
import { DateTime, Duration } from "luxon";

import { held } from "./hold.js";

dayjs.extend(utc);
dayjs.extend(timezone);

const AT = "2026-03-01T20:00:00Z";

export default held(() => {
  const date = parseISO(AT), local = DateTime.fromISO(AT, { zone: "Asia/Singapore" });
  const beforeSpring = DateTime.fromISO("2026-03-07T09:00", { zone: "America/New_York" });
  return {
    luxon: [
      local, local.toFormat("cccc d LLLL yyyy HH:mm ZZ"), local.endOf("month"), beforeSpring.plus({ days: 1 }),
      local.setLocale("de-DE").toLocaleString(DateTime.DATE_FULL), beforeSpring.diff(local, ["days", "hours"]),
      Duration.fromISO("PT90M").shiftTo("hours", "minutes").toObject(),
      DateTime.fromISO(AT, { zone: "No/Where" }).isValid,
      DateTime.fromFormat("2 March 2026", "d MMMM yyyy", { zone: "Europe/Berlin" }).toUTC(),
    ],
    dateFns: [
      format(addBusinessDays(date, 7), "EEEE do MMMM yyyy HH:mm xxx"), formatDistance(date, 0),
      differenceInCalendarDays(date, parseISO("2024-02-29")),
    ],
    dayjs: [dayjs(AT).add(1, "month").startOf("week").format(), dayjs(AT).tz("Asia/Singapore").format()],
    random: DateTime.now(),
  };
});
