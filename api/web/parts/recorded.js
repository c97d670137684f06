// Parts of a page that draw on the history, which a server may have turned off.
import { isHistoryOff } from "../core/history.js";
import { empty } from "./blocks.js";
import { keepDrawing } from "./live.js";

/** @type {typeof keepDrawing} */
export const keepDrawingHistory = (area, everyMs, signal, draw) =>
    keepDrawing(area, everyMs, signal, async () =>
        isHistoryOff() ? empty("This server keeps no history: it has --history off.") : draw(),
    );
