// Parts of a page that draw on the history, which a server may have turned off.
import { hasStatus } from "../core/api.js";
import { isHistoryOff } from "../core/history.js";
import { empty } from "./blocks.js";
import { keepDrawing } from "./live.js";

/** @type {typeof keepDrawing} */
export const keepDrawingHistory = (area, everyMs, signal, draw) =>
    keepDrawing(area, everyMs, signal, async () => {
        const none = empty("This server keeps no history: it has --history off.");
        if (isHistoryOff()) return none;
        return draw().catch((error) => (hasStatus(error, 409) ? none : Promise.reject(error)));
    });
