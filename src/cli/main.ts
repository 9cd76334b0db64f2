#!/usr/bin/env node
import { Command } from "commander";
import { sandboxCommand } from "./commands/sandbox.ts";

await new Command("garboard").enablePositionalOptions().addCommand(sandboxCommand()).parseAsync();
