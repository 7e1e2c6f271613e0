// The same tests, step for step, as the cases in qa/.

import { test as base, expect } from "@playwright/test";

/** @typedef {import("@playwright/test").Page} Page */
/** @typedef {Awaited<ReturnType<import("@playwright/test").BrowserContext["storageState"]>>} State */

const PASSWORD = process.env.PROOFRUN_SECRET_PASSWORD ?? "";

/** @type {() => string} */
const unique = () => `u${Math.random().toString(36).slice(2, 11)}`;
/** @type {(page: Page, name: string) => Promise<void>} */
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
/** @type {(page: Page, name: string) => Promise<void>} */
const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();
/** @type {(page: Page, text: string) => Promise<void>} */
const see = (page, text) => expect(page.getByText(text).first()).toBeVisible();
/** @type {(page: Page, label: string, value: string) => Promise<void>} */
const fill = (page, label, value) => page.getByLabel(`${label}:`, { exact: true }).fill(value);

/** @param {Page} page @returns {Promise<void>} */
async function logIn(page) {
  await page.goto("/admin/");
  await fill(page, "Username", "qa");
  await fill(page, "Password", PASSWORD);
  await press(page, "Log in");
  await see(page, "Site administration");
}

/** @param {Page} page @param {string} name @returns {Promise<void>} */
async function addUser(page, name) {
  await page.goto("/admin/auth/user/add/");
  await fill(page, "Username", name);
  await fill(page, "Password", PASSWORD);
  await fill(page, "Password confirmation", PASSWORD);
  await press(page, "Save and continue editing");
  await see(page, "was added successfully");
}

/** @param {Page} page @param {string} name @returns {Promise<void>} */
async function startGroup(page, name) {
  await page.goto("/admin/auth/group/");
  await follow(page, "Add group");
  await fill(page, "Name", name);
}

// Each of the two workers logs in once, as each of the two cases with a `login` does.
/** @type {State | undefined} */
let signedIn;
const test = base.extend({
  async storageState({ browser, baseURL }, use) {
    if (!signedIn) {
      const page = await browser.newPage({ baseURL, storageState: undefined });
      await logIn(page);
      signedIn = await page.context().storageState();
      await page.close();
    }
    await use(signedIn);
  },
});

test("Give a group a permission", async ({ page }) => {
  const name = `Team ${unique()}`;
  await startGroup(page, name);
  await page.getByPlaceholder("Filter", { exact: true }).first().pressSequentially("view user");
  await page
    .locator("#id_permissions_from")
    .selectOption({ label: "Authentication and Authorization | user | Can view user" });
  await press(page, "Choose selected permissions");
  await press(page, "Save");
  await follow(page, name);
  await expect(page.locator("#id_permissions_to")).toContainText("Can view user");
  await expect(page.locator("#id_permissions_to")).not.toContainText("Can delete user");
});

test("Rename a group and read its history", async ({ page }) => {
  const name = unique();
  await startGroup(page, `Team ${name}`);
  await press(page, "Save and continue editing");
  await fill(page, "Name", `Crew ${name}`);
  await press(page, "Save and continue editing");
  await follow(page, "History");
  await expect(page.getByRole("heading", { name: `Change history: Crew ${name}` })).toBeVisible();
  await expect(page.locator("#change-history tr").last()).toContainText("Changed Name.");
});

test("Delete a group with the bulk action", async ({ page }) => {
  const name = unique();
  await startGroup(page, `Team ${name}`);
  await press(page, "Save");
  await page.goto(`/admin/auth/group/?q=${name}`);
  await page
    .getByRole("row")
    .filter({ hasText: `Team ${name}` })
    .getByRole("checkbox")
    .check();
  await page.getByRole("combobox", { name: "Action" }).selectOption("Delete selected groups");
  await press(page, "Go");
  await press(page, "Yes, I’m sure");
  await see(page, "Successfully deleted 1 group.");
  await expect(page.getByText(`Team ${name}`)).toBeHidden();
});

base("Log in and out", async ({ page }) => {
  await logIn(page);
  await press(page, "Log out");
  await expect(page.getByRole("heading", { name: "Logged out" })).toBeVisible();
  await page.goto("/admin/auth/user/");
  await expect(page).toHaveURL(/\/admin\/login\//);
});

base("A wrong password is refused", async ({ page }) => {
  await page.goto("/admin/");
  await fill(page, "Username", "qa");
  await fill(page, "Password", "not-the-password");
  await page.keyboard.press("Enter");
  await see(page, "Please enter the correct username and password");
  await expect(page.getByLabel("Username")).toHaveValue("qa");
  await expect(page.getByLabel("Password")).toBeEmpty();
});

test("Create a user and fill in the profile", async ({ page }) => {
  const name = unique();
  await addUser(page, name);
  await fill(page, "First name", "Åse");
  await fill(page, "Email address", `${name}@example.test`);
  await page.getByLabel("Staff status").check();
  await press(page, "Save");
  await see(page, "was changed successfully");
  await page.getByRole("textbox", { name: "Search" }).fill(name);
  await press(page, "Search");
  const row = page.getByRole("row").filter({ hasText: name });
  await expect(row).toContainText("Åse");
  await expect(row.getByRole("img", { name: "True" })).toBeVisible();
});

test("Mistakes in the form are explained", async ({ page }) => {
  await page.goto("/admin/");
  await page.getByRole("row").filter({ hasText: "Users" }).getByRole("link", { name: "Add" }).click();
  await fill(page, "Username", "ada");
  await fill(page, "Password", "one-long-phrase");
  await fill(page, "Password confirmation", "another-long-phrase");
  await press(page, "Save");
  await see(page, "Please correct the errors below.");
  await see(page, "A user with that username already exists.");
  await see(page, "The two password fields didn’t match.");
});

test("Search, filter and sort", async ({ page }) => {
  await page.goto("/admin/auth/user/");
  await page.getByRole("textbox", { name: "Search" }).fill("seed.test");
  await page.keyboard.press("Enter");
  await see(page, "4 results");
  await follow(page, "Last name");
  await expect(page.locator("#result_list")).toContainText(/Hopper.*Lovelace/s);
  await follow(page, "Yes");
  await see(page, "2 results");
  await expect(page.getByText("Turing")).toBeHidden();
});

test("Delete a user after confirming", async ({ page }) => {
  await addUser(page, unique());
  const profile = page.url();
  await follow(page, "Delete");
  await see(page, "Are you sure you want to delete the user");
  await press(page, "Yes, I’m sure");
  await see(page, "was deleted successfully");
  await page.goto(profile);
  await see(page, "Perhaps it was deleted?");
});

test("Make a group in a pop-up window", async ({ page }) => {
  const name = unique();
  await addUser(page, name);
  const opening = page.waitForEvent("popup");
  await page.getByTitle("Add another group").click();
  const popup = await opening;
  await fill(popup, "Name", `Team ${name}`);
  await press(popup, "Save");
  await expect(page.locator("#id_groups_to")).toContainText(`Team ${name}`);
});
