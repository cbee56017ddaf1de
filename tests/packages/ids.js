import { customAlphabet, nanoid } from "nanoid";
import { decodeTime, isValid, ulid } from "ulid";
import { v3, v4, v5, v7, validate, version } from "uuid";

import { held } from "./hold.js";

export default held(() => ({
  uuid: [v5("résumé", v5.URL), v3("a", v3.DNS), version(v4()), version(v7()), validate(v7()), v4() === v4()],
  nanoid: [/^[\w-]{21}$/.test(nanoid()), /^[ab]{40}$/.test(customAlphabet("ab", 40)()), nanoid() === nanoid()],
  ulid: [isValid(ulid()), decodeTime(ulid(1234567)), ulid(1) === ulid(1)],
  random: [v4(), v7(), nanoid(), ulid()],
}));
