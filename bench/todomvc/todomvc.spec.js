// The same tests, step for step, as qa/todos.md.

import { expect, test } from "@playwright/test";

/** @typedef {import("@playwright/test").Page} Page */

/** @type {(page: Page) => import("@playwright/test").Locator} */
const newTodo = (page) => page.getByPlaceholder("What needs to be done?");
/** @type {(page: Page, title: string) => import("@playwright/test").Locator} */
const item = (page, title) => page.getByRole("listitem").filter({ hasText: title });

/** @param {Page} page @param {string} title @returns {Promise<void>} */
async function add(page, title) {
  await newTodo(page).fill(title);
  await page.keyboard.press("Enter");
}

/** @param {Page} page @returns {Promise<void>} */
async function addThree(page) {
  for (const title of ["Buy milk", "Walk the dog", "Pay rent"]) await add(page, title);
}

test.beforeEach(({ page }) => page.goto("/"));

test("Starts empty", async ({ page }) => {
  await expect(newTodo(page)).toBeEmpty();
  await expect(page.getByText("items left")).toBeHidden();
});

test("Adds a todo", async ({ page }) => {
  await add(page, "Buy milk");
  await expect(page.getByText("Buy milk")).toBeVisible();
  await expect(page.getByText("1 item left")).toBeVisible();
});

test("Clears the field after adding", async ({ page }) => {
  await add(page, "Buy milk");
  await expect(newTodo(page)).toBeEmpty();
});

test("Keeps the order", async ({ page }) => {
  await addThree(page);
  await expect(page.locator("#todo-list li")).toHaveText(["Buy milk", "Walk the dog", "Pay rent"]);
});

test("Counts what is left", async ({ page }) => {
  await addThree(page);
  await expect(page.getByText("3 items left")).toBeVisible();
});

test("Trims a title", async ({ page }) => {
  await add(page, "  Buy milk  ");
  await expect(page.getByText("Buy milk", { exact: true })).toBeVisible();
});

test("Completes a todo", async ({ page }) => {
  await addThree(page);
  await item(page, "Buy milk").getByRole("checkbox").check();
  await expect(page.getByText("2 items left")).toBeVisible();
  await expect(item(page, "Buy milk").getByRole("checkbox")).toBeChecked();
});

test("Reopens a todo", async ({ page }) => {
  await addThree(page);
  await item(page, "Buy milk").getByRole("checkbox").check();
  await item(page, "Buy milk").getByRole("checkbox").uncheck();
  await expect(page.getByText("3 items left")).toBeVisible();
});

test("Completes all", async ({ page }) => {
  await addThree(page);
  await page.getByRole("checkbox").first().check();
  await expect(page.getByText("0 items left")).toBeVisible();
});

test("Reopens all", async ({ page }) => {
  await addThree(page);
  await page.getByRole("checkbox").first().check();
  await page.getByRole("checkbox").first().uncheck();
  await expect(page.getByText("3 items left")).toBeVisible();
});

test("Renames a todo", async ({ page }) => {
  await addThree(page);
  await page.getByText("Walk the dog").dblclick();
  await page.getByRole("textbox").nth(1).fill("Walk the cat");
  await page.keyboard.press("Enter");
  await expect(page.getByText("Walk the cat")).toBeVisible();
  await expect(page.getByText("Walk the dog")).toBeHidden();
});

test("Cancels a renaming", async ({ page }) => {
  await addThree(page);
  await page.getByText("Walk the dog").dblclick();
  await page.getByRole("textbox").nth(1).fill("Walk the cat");
  await page.keyboard.press("Escape");
  await expect(page.getByText("Walk the dog")).toBeVisible();
});

test("Removes a todo with no title", async ({ page }) => {
  await addThree(page);
  await page.getByText("Walk the dog").dblclick();
  await page.getByRole("textbox").nth(1).fill("");
  await page.keyboard.press("Enter");
  await expect(page.getByText("2 items left")).toBeVisible();
});

test("Deletes a todo", async ({ page }) => {
  await addThree(page);
  await page.getByText("Buy milk").hover();
  await item(page, "Buy milk").getByRole("button").click();
  await expect(page.getByText("Buy milk")).toBeHidden();
  await expect(page.getByText("2 items left")).toBeVisible();
});

test("Clears what is completed", async ({ page }) => {
  await addThree(page);
  await item(page, "Pay rent").getByRole("checkbox").check();
  await page.getByRole("button", { name: "Clear completed" }).click();
  await expect(page.getByText("Pay rent")).toBeHidden();
  await expect(page.getByText("2 items left")).toBeVisible();
});

test("Survives a reload", async ({ page }) => {
  await addThree(page);
  await item(page, "Buy milk").getByRole("checkbox").check();
  await page.reload();
  await expect(page.getByText("2 items left")).toBeVisible();
  await expect(item(page, "Buy milk").getByRole("checkbox")).toBeChecked();
});

test("Shows the active ones", async ({ page }) => {
  await addThree(page);
  await item(page, "Buy milk").getByRole("checkbox").check();
  await page.getByRole("link", { name: "Active", exact: true }).click();
  await expect(page.getByText("Buy milk")).toBeHidden();
  await expect(page.getByText("Walk the dog")).toBeVisible();
});

test("Shows the completed ones", async ({ page }) => {
  await addThree(page);
  await item(page, "Buy milk").getByRole("checkbox").check();
  await page.getByRole("link", { name: "Completed", exact: true }).click();
  await expect(page.getByText("Buy milk")).toBeVisible();
  await expect(page.getByText("Walk the dog")).toBeHidden();
});

test("Shows all again", async ({ page }) => {
  await addThree(page);
  await item(page, "Buy milk").getByRole("checkbox").check();
  await page.getByRole("link", { name: "Active", exact: true }).click();
  await page.getByRole("link", { name: "All", exact: true }).click();
  await expect(page.getByText("Buy milk")).toBeVisible();
});

test("Follows the back button", async ({ page }) => {
  await addThree(page);
  await item(page, "Buy milk").getByRole("checkbox").check();
  await page.getByRole("link", { name: "Active", exact: true }).click();
  await page.getByRole("link", { name: "Completed", exact: true }).click();
  await page.goBack();
  await expect(page.getByText("Walk the dog")).toBeVisible();
});
