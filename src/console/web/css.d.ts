// A module imports its own style sheet, and the build gathers them into one.
declare module "*.css";
