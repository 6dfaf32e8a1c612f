import { writeFileSync } from "node:fs";
import { PYTHON_TYPES_PATH, pythonTypes } from "./build/python-types.ts";

writeFileSync(PYTHON_TYPES_PATH, pythonTypes());
