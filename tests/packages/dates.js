import { addBusinessDays, differenceInCalendarDays, format, formatDistance, parseISO } from "date-fns";
import dayjs from "dayjs";
import utc from "dayjs/plugin/utc.js";

import { held } from "./hold.js";

dayjs.extend(utc);

const AT = "2026-03-01T20:00:00Z";

export default held(() => {
  const date = parseISO(AT);
  return {
    dateFns: [
      format(addBusinessDays(date, 7), "EEEE do MMMM yyyy HH:mm xxx"), formatDistance(date, 0),
      differenceInCalendarDays(date, parseISO("2024-02-29")),
    ],
    dayjs: [dayjs(AT).add(1, "month").startOf("week").format(), dayjs(AT).utcOffset(480).format()],
    random: dayjs(),
  };
});
